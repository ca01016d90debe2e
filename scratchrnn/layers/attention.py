"""Attention: sum up a sequence as a weighted mean of its steps, and learn the weighting.

    key       = tanh(weight @ x + bias)      for each step
    score     = query . key                  one number for each step
    attention = softmax(score)               shares that add up to 1 over the steps
    output    = sum over the steps of attention * x

No line knows where a step stands in the sequence: shuffle the steps and the output is the same.
On top of a recurrent layer that is no loss, since each h has read its past in order.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from scratchrnn.activations import Array, softmax, softmax_backward, tanh, tanh_slope
from scratchrnn.layers import checks, initial
from scratchrnn.layers.base import Gradients, Layer, Lengths, Run, Seed
from scratchrnn.machine import one_thread


@dataclass(repr=False)
class AttentionRun(Run):
    attention: Array  # (batch, steps): each step's share of the output, and 0 in padding


class Attention(Layer):
    """(batch, steps, input_size) -> (batch, input_size). See its choice in `run.attention`."""

    def __init__(
        self, input_size: int, key_size: int, dtype: DTypeLike = np.float32, seed: Seed = None
    ) -> None:
        self.input_size = checks.count("input_size", input_size)
        self.key_size = checks.count("key_size", key_size)
        dtype, rng = checks.float_type(dtype), np.random.default_rng(seed)
        arrays = {
            "weight": initial.draw("weight", (key_size, input_size), input_size, "pytorch", rng),
            "bias": initial.draw("bias", (key_size,), input_size, "pytorch", rng),
            "query": initial.draw("query", (key_size,), key_size, "pytorch", rng),
        }
        super().__init__({name: array.astype(dtype) for name, array in arrays.items()})

    @one_thread()
    def forward(
        self, x: ArrayLike, state: Any = None, lengths: Lengths = None, training: bool = False
    ) -> AttentionRun:
        x, padding = self._checked_input(x, lengths)
        x[padding] = 0  # a share of 0 is not enough: 0 * NaN is NaN

        a_key = x @ self.params["weight"].T + self.params["bias"]  # (batch, steps, key_size)
        key = tanh(a_key)  # what each step has to offer
        score = key @ self.params["query"]  # (batch, steps): how well that fits what is wanted
        score[padding] = -np.inf  # exp(-inf) = 0, so padding gets no share
        attention = softmax(score)
        output = (attention[..., None] * x).sum(axis=-2)  # (batch, input_size)

        return AttentionRun(output, (x, key), self.stamp(), attention)

    @one_thread()
    def backward(self, run: AttentionRun, d_output: ArrayLike, d_state: Any = None) -> Gradients:
        """Undo `forward`, last line first. Padding had no share, so its gradients come out 0."""
        d_output = self.checked_gradient(run, d_output)
        x, key = run.saved

        # output = sum over the steps of attention * x
        d_term = d_output[..., None, :]  # each term of a sum has the sum's gradient
        d_attention = (d_term * x).sum(axis=-1)
        d_direct = d_term * run.attention[..., None]  # to any step in one hop, however far back

        # attention = softmax(score)
        d_score = softmax_backward(d_attention, run.attention)

        # score = key @ query
        d_key = d_score[..., None] * self.params["query"]
        d_query = d_score.ravel() @ _rows(key)

        # key = tanh(a_key)
        d_a_key = d_key * tanh_slope(key)

        # a_key = x @ weight.T + bias
        d_weight = _rows(d_a_key).T @ _rows(x)
        d_bias = _rows(d_a_key).sum(axis=0)
        d_through_key = d_a_key @ self.params["weight"]

        # x is used twice, to be averaged and to be scored, so its gradient is a sum of two terms.
        d_x = d_direct + d_through_key

        return Gradients(d_x, {"weight": d_weight, "bias": d_bias, "query": d_query})

    def _checked_input(self, x: ArrayLike, lengths: Lengths) -> tuple[Array, Any]:
        """Our own copy of x, and (batch, steps), true in padding. One sequence has no batch."""
        x = checks.sequence(x, self.input_size, batch_first=True).astype(self.dtype, order="C")
        padding = checks.padding(lengths, len(x) if x.ndim == 3 else 1, x.shape[-2])
        return x, padding.reshape(x.shape[:-1])


def _rows(sequences: Array) -> Array:
    """One row for each step of each sequence. They all share the weights, so gradients add up."""
    return sequences.reshape(-1, sequences.shape[-1])
