"""What Python puts on the page, and what it refuses."""

import numpy as np
import pandas as pd
import pytest

from scratchrnn import GRU, LSTM, RNN, Embedding, Linear, Recurrent, Sequential
from scratchrnn.cells import LSTMCell, RNNCell
from scratchrnn.instruments import hold
from scratchrnn.visual.explorer import explore, limits

X = np.random.default_rng(0).standard_normal((5, 2))


def first_pass(page):
    return page.data["models"][0]["passes"][0]


def line(page, key, method="forward"):
    return next(each for each in first_pass(page)["runs"][0][method] if each["key"] == key)


def numbers(page, operand):
    return np.array(page.data["numbers"][operand["numbers"]], float)


def heat_map(page, name):
    return numbers(page, next(m for m in first_pass(page)["runs"][0]["maps"] if m["name"] == name))


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-7)


def test_the_default_page_is_small_and_its_gated_cells_have_learned(default_page):
    assert len(default_page.html.encode()) < 2_000_000
    for model in default_page.data["models"]:
        assert "guessing 0 is off by" in model["about"]
        if model["stage"] == "untrained":
            assert "has not learned it" in model["about"]
        elif model["name"] != "RNN":
            assert "has learned it" in model["about"]


def test_the_python_for_a_finer_hold_runs(default_page):
    layer = GRU(2, 3, num_layers=2, bidirectional=True, seed=0)
    nested = Sequential(Sequential(LSTM(2, 3, batch_first=True, seed=0)), Linear(3, 1, seed=0))
    for page, model in [
        (default_page, None),
        (explore(layer, X), layer),
        (explore(nested, X), nested),
    ]:
        scope = {"model": model, "x": X}
        exec(page.data["models"][-1]["passes"][-1]["runs"][-1]["python"], scope)
        assert len(scope["held"].holds) == 1


def test_a_layer_that_is_already_held_shows_its_hold():
    held = hold(LSTM(2, 3, seed=0), "forget", 0.25, units=[1], steps=[2, 3])
    page = explore(held, X)
    close(numbers(page, line(page, "forget_gate")["results"][0]), held.forward(X).gates()["forget"])
    close(heat_map(page, "h"), held(X)[0])
    assert len(held.holds) == 1


@pytest.mark.parametrize("batch_first", [False, True])
def test_one_sequence_is_taken_from_a_batch(batch_first):
    layer = GRU(2, 3, batch_first=batch_first, seed=0)
    batch = np.stack([0 * X, X], axis=0 if batch_first else 1)
    close(heat_map(explore(layer, batch, sequence=1), "h"), layer(X)[0])
    assert layer.batch_first == batch_first


def test_indices_go_through_an_embedding():
    model = Sequential(Embedding(9, 2, seed=0), RNN(2, 3, batch_first=True, seed=0))
    close(heat_map(explore(model, [4, 8, 1]), "h"), model([[4, 8, 1]])[0])


def test_a_table_names_the_inputs():
    page = explore(RNN(2, 3), pd.DataFrame(X, columns=["rain", "wind"]))
    assert page.data["input"]["names"] == ["rain", "wind"]


def test_a_large_layer_shows_a_stated_selection_of_units():
    layer = RNN(2, 200, seed=0)
    assert "units 0 to 15 of 200" in first_pass(explore(layer, X))["notes"][0]
    page = explore(layer, X, units=[7, 150])
    assert "units 7, 150 of 200" in first_pass(page)["notes"][0]
    close(numbers(page, line(page, "h")["results"][0]), layer(X)[0][:, [7, 150]])


def test_a_very_large_model_goes_without_holds_and_then_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MOST_WORK_WITH_HOLDS", 1000)
    assert len(first_pass(explore(GRU(2, 3), X))["runs"]) == 1
    monkeypatch.setattr(limits, "MOST_WORK", 1000)
    with pytest.raises(ValueError, match="too large to show"):
        explore(GRU(2, 3), X)


def test_one_of_our_cells_with_a_part_swapped_gets_no_diagram():
    cell = LSTMCell()
    cell.activation = np.sin
    assert first_pass(explore(Recurrent(cell, 2, 3), X))["diagram"] is None


class UnusualCell(RNNCell):
    def forward(self, from_input, previous, weights):
        state, step = super().forward(from_input, previous, weights)
        a = state.h.copy()
        a += previous.h
        a = a * 2
        h = a + self.counted(a)
        return state._replace(h=h), step

    def counted(self, a):
        CALLS.append(a)
        return 0 * a


CALLS = []


def test_operands_are_as_they_were_before_the_line_and_no_function_is_called_again():
    layer = Recurrent(UnusualCell, 2, 3, seed=0)
    CALLS.clear()
    page = explore(layer, X)
    assert len(CALLS) == 2 * len(X)  # one pass for the equations, and one for gradient_flow
    _, added, doubled = (e for e in first_pass(page)["runs"][0]["forward"] if e["key"] == "a")
    old, _, previous = added["parts"]
    total = numbers(page, added["results"][0])
    close(numbers(page, old) + numbers(page, previous), total)
    close(numbers(page, doubled["parts"][0]), total)


def test_an_exploding_gradient_is_shown():
    layer = RNN(2, 1, bias=False, seed=0)
    layer.params["weight_hh_l0"] = [[1e10]]
    assert '["Infinity"]' in explore(layer, np.zeros((8, 2))).html


@pytest.mark.parametrize(
    ("layer", "x", "options", "message"),
    [
        (RNN(2, 3), np.zeros((1001, 2)), {}, "the limit is 1000"),
        (RNN(2, 99), np.zeros((500, 2)), {"units": range(99)}, "99 units are too many"),
        (RNN(2, 3), X, {"units": [3]}, "units from 0 to 2"),
        (RNN(2, 3), X, {"units": []}, "at least one unit"),
        (RNN(2, 3), X, {"sequence": 1}, "sequence from 0 to 0"),
        (RNN(2, 3), X, {"target": [1, 2]}, "a target of shape"),
        (RNN(2, 3), X, {"target": np.ones((3, 5))}, "a target of shape"),
        (RNN(2, 3), X, {"input_names": ["a"]}, "2 input_names"),
        (RNN(2, 3), X[:, 0], {}, "steps, features"),
        (RNN(3, 3), X, {}, "expected x of shape"),
        (RNN(2, 3), X * np.nan, {}, "finite"),
        (Linear(2, 3), X, {}, "a recurrent layer"),
    ],
)
def test_refusals(layer, x, options, message):
    with pytest.raises(ValueError, match=message):
        explore(layer, x, **options)


def test_steps_keep_their_places_when_the_backward_pass_skips_some():
    layer = RNN(2, 3, dtype=np.float64, seed=0)
    layer.params["weight_hh_l0"] = np.zeros((3, 3))
    x = np.random.default_rng(0).standard_normal((100, 2))
    target = layer(x)[0]
    target[5] += 1  # the only step with any error
    page = explore(layer, x, target=target)
    d_a = page.data["numbers"][line(page, "d_a", "backward")["results"][0]["numbers"]]
    assert [t for t, row in enumerate(d_a) if any(row)] == [5]
    assert d_a[50] == []
