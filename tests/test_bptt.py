"""The loop through time. An "adder" is a relu RNN whose outputs are running sums."""

import numpy as np
import pytest

from scratchrnn import GRU, LSTM, RNN
from scratchrnn.checking import compare_with_pytorch
from scratchrnn.layers import stretches


def adder(**options):
    layer = RNN(1, 1, bias=False, nonlinearity="relu", dtype=np.float64, **options)
    layer.load_state_dict({name: [[1]] for name in layer.params})
    return layer


def test_each_step_hands_its_gradient_to_the_one_before():
    layer = adder()
    run = layer.forward([[1], [2], [3]])
    grads = layer.backward(run, np.ones((3, 1)))
    assert run.output.ravel().tolist() == [1, 3, 6]
    assert (grads.params["weight_ih_l0"].item(), grads.params["weight_hh_l0"].item()) == (10, 5)
    assert grads.input.ravel().tolist() == [3, 2, 1]
    assert grads.states()["h"].ravel().tolist() == [3, 2, 1]


def test_the_reverse_direction_ends_at_the_first_step():
    output, state = adder(bidirectional=True)([[1], [2], [3]])
    assert state.ravel().tolist() == [6, 6]
    assert output[-1].tolist() == [6, 3]
    last, _ = adder(bidirectional=True, return_sequences=False)([[1], [2], [3]])
    assert last.tolist() == [6, 6]


def test_the_reverse_direction_does_not_start_in_the_padding():
    layer = adder(bidirectional=True)
    run = layer.forward([[1], [2], [99]], lengths=[2])
    assert run.output.tolist() == [[1, 3], [3, 2], [0, 0]]
    assert run.state.ravel().tolist() == [3, 3]
    assert layer.backward(run, np.ones((3, 2))).input.ravel().tolist() == [3, 3, 0]


def test_a_state_cannot_blow_up_in_the_padding():
    layer = adder(bidirectional=True)
    layer.params.update({"weight_hh_l0": [[50]], "weight_hh_l0_reverse": [[50]]})
    run = layer.forward(np.ones((400, 1)), np.ones((2, 1)), lengths=[1])
    grads = layer.backward(run, np.ones((400, 2)))
    assert run.state.ravel().tolist() == [51, 51]
    assert [gradient.item() for gradient in grads.params.values()] == [1, 1, 1, 1]


@pytest.mark.parametrize("make", [RNN, LSTM, GRU])
def test_a_sequence_in_two_calls_equals_one(make):
    layer = make(2, 3, 2, dtype=np.float64, seed=0)
    x, d = np.random.default_rng(0).normal(size=(7, 2, 2)), np.ones((7, 2, 3))
    whole = layer.forward(x)
    early = layer.forward(x[:4])
    late = layer.forward(x[4:], early.state)
    np.testing.assert_allclose(
        np.concatenate((early.output, late.output)), whole.output, atol=1e-14
    )

    d_late = layer.backward(late, d[4:])
    d_early = layer.backward(early, d[:4], d_late.state)
    for name, gradient in layer.backward(whole, d).params.items():
        np.testing.assert_allclose(d_early.params[name] + d_late.params[name], gradient, atol=1e-13)


@pytest.mark.parametrize("make", [RNN, LSTM, GRU])
@pytest.mark.parametrize("lengths", [None, [600, 580, 590]])
def test_stopping_at_a_vanished_gradient_changes_nothing(make, lengths):
    options = {"bidirectional": True, "return_sequences": False, "seed": 0}
    layer, x = make(2, 16, **options), np.random.default_rng(0).normal(size=(600, 3, 2))
    d_output = np.ones((3, 32))
    single = layer.backward(layer.forward(x, lengths=lengths), d_output)
    double = layer.astype(np.float64)
    exact = double.backward(double.forward(x, lengths=lengths), d_output)

    reached = single.states()["h"]
    assert reached.shape == (600, 3, 16)
    assert not reached[:200].any()
    np.testing.assert_allclose(single.input, exact.input, atol=1e-6)
    for name, gradient in exact.params.items():
        np.testing.assert_allclose(single.params[name], gradient, atol=1e-5)


@pytest.mark.parametrize("make", [RNN, LSTM, GRU])
@pytest.mark.parametrize("sequences", [False, True])
@pytest.mark.parametrize("lengths", [None, [150, 3, 70]])
def test_long_sequences_agree_with_pytorch(make, sequences, lengths):
    layer = make(2, 8, 2, bidirectional=True, return_sequences=sequences, dtype=np.float64, seed=0)
    x = np.random.default_rng(0).normal(size=(150, 3, 2))
    assert max(compare_with_pytorch(layer, x, lengths).values()) < 1e-10


def test_a_vanished_gradient_starts_again_at_an_earlier_output():
    layer = adder()
    layer.params["weight_hh_l0"] = [[0]]
    d_output = np.zeros((200, 1))
    d_output[[0, 199]] = 1
    grads = layer.backward(layer.forward(np.ones((200, 1))), d_output)
    np.testing.assert_array_equal(grads.input, d_output)


def test_steps_that_no_gradient_reaches_are_skipped():
    layer, visited = adder(), []
    layer.params["weight_hh_l0"] = [[0]]
    layer.cell.activation_slope = lambda h: visited.append(h.item()) or np.ones_like(h)
    d_output = np.zeros((320, 1))
    d_output[[0, 319]] = 1
    layer.backward(layer.forward(np.arange(320)[:, None]), d_output)
    assert visited[::-1] == [*range(32), *range(288, 320)]


@pytest.mark.parametrize("make", [RNN, LSTM, GRU])
def test_the_short_stretches_of_a_large_batch_agree_with_pytorch(make):
    layer = make(2, 64, bidirectional=True, dtype=np.float64, seed=0)
    rng = np.random.default_rng(0)
    x, lengths = rng.normal(size=(11, 2100, 2)), rng.integers(1, 12, 2100)
    assert 2 * stretches._length(len(layer.params["weight_hh_l0"]), 2100) < 11
    assert max(compare_with_pytorch(layer, x, lengths).values()) < 1e-10
