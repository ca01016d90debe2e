"""`bptt.backward` on a long sequence, a stretch of steps at a time. This is for speed alone.

The gradient of the state is handed from stretch to stretch, and the weights' gradients add up,
as in one call. But each stretch fits in the CPU's cache. And between two we round a vanished
gradient (below 1e-26 in float32) to 0, and skip the steps that then get none.
"""

import functools
from typing import Any

import numpy as np

from scratchrnn import bptt
from scratchrnn.activations import Array

STRETCH = 32  # steps, at most
CACHE = 2**19  # numbers in the products of a stretch: about what the CPU's cache holds
FEWEST_COLUMNS = 1024  # with fewer in a stretch, adding to d_weights would take the time


def backward(record: bptt.Record, d_outputs: Array | None, d_state: Any) -> bptt.Gradients:
    cell, weights, x, real, steps, states = record
    length = _length(*weights.bias.shape)
    if len(steps) <= 2 * length:
        return bptt.backward(record, d_outputs, d_state)

    d_x = np.zeros(x.shape, x.dtype)
    d_weights: dict[str, Array] = {}
    d_states = [d_state._make(map(np.zeros_like, d_state))] * len(steps)
    vanished = False

    for end in range(len(steps), 0, -length):
        now = slice(max(end - length, 0), end)
        own_d_outputs = None if d_outputs is None else d_outputs[now]
        if vanished and (own_d_outputs is None or not own_d_outputs.any()):
            continue  # no gradient comes in, so these steps would only add zeros

        own_real = None if real is None else real[now]
        part = bptt.Record(cell, weights, x[now], own_real, steps[now], states[now])
        found = bptt.backward(part, own_d_outputs, d_state)
        d_x[now], d_states[now] = found.x, found.states
        d_weights = {name: d_weights.get(name, 0) + d for name, d in found.weights.items()}
        d_state = _without_tiny(found.initial)
        vanished = not any(d.any() for d in d_state)

    return bptt.Gradients(d_x, d_state, d_weights, d_states)


@functools.lru_cache
def _length(rows: int, batch: int) -> int:
    """The steps in a stretch, where each step's products are (rows, batch)."""
    columns = max(CACHE // rows, FEWEST_COLUMNS)
    return min(STRETCH, 1 + columns // max(batch, 1))


def _without_tiny(d_state: Any) -> Any:
    """Round a gradient to 0 before it turns subnormal, which slows a CPU many times over."""
    tiny = np.finfo(d_state.h.dtype).smallest_normal * 2**40  # 1e-26 in float32
    return d_state._make([d * (np.abs(d) > tiny) for d in d_state])
