"""Inference on a large input, a piece at a time, so that its working memory stays bounded.

Sequences do not affect one another, so a batch can be cut anywhere. Time can be cut too, by
handing the state on, unless a reverse direction needs the end of the sequence first.
`infer` does both for one layer; `by_samples` cuts the batch for a whole model.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from scratchrnn.activations import Array
from scratchrnn.columns import Mask
from scratchrnn.layers import checks, stack
from scratchrnn.layers.base import Lengths
from scratchrnn.layers.directions import Direction
from scratchrnn.layers.layout import Layout

States = list[list[Any]]  # [layer][direction]

STEP_NUMBERS = 2**14  # in one state of a piece: a step's arrays then fit in the CPU's cache
PIECE_NUMBERS = 2**20  # in one layer's input or output, over the steps of a piece
MODEL_NUMBERS = 2**22  # in what one layer of a model hands to the next
FEWEST = 32  # sequences in a piece: with fewer, the calls would take the time


def infer(
    start: Callable[[States, int], list[list[Direction]]],
    x: Array,
    states: States,
    layout: Layout,
    want_outputs: bool,
) -> tuple[Array | None, States]:
    """The outputs if wanted, and the final states. `states` is ours to overwrite."""

    def run(x: Array, states: States, real: Mask | None) -> tuple[Array | None, States]:
        if real is not None:
            x = np.where(real[:, None], x, 0)  # padding may hold even NaN
        layers = start(states, x.shape[2])
        x = x.astype(layout.dtype, copy=False)
        return stack.forward(layers, x, real, None, want_outputs, remember=False)[:2]

    longest, features, batch = x.shape
    width = max(FEWEST, STEP_NUMBERS // layout.hidden)
    length = 1 + PIECE_NUMBERS // (max(features, layout.hidden) * min(batch, width) + 1)
    if layout.directions == 2:
        length = longest
    if longest <= length and batch <= width:
        return run(x, states, layout.real)

    rows = layout.directions * layout.hidden
    outputs = np.zeros((layout.steps, rows, batch), layout.dtype) if want_outputs else None
    for first in range(0, batch, width):
        some = slice(first, first + width)
        carried = [[s._make(part[:, some] for part in s) for s in layer] for layer in states]
        for t in range(0, longest, length):
            now = slice(t, min(t + length, longest))
            real = None if layout.real is None else layout.real[now, some]
            piece, carried = run(x[now, :, some], carried, real)
            if outputs is not None:
                outputs[now, :, some] = piece
        for layer, finals in zip(states, carried):
            for state, final in zip(layer, finals):
                for part, final_part in zip(state, final):
                    part[:, some] = final_part
    return outputs, states


def by_samples(
    infer_all: Callable[[Any, None, Lengths], tuple[Array, Any]],
    x: Array,
    lengths: Lengths,
    widest: int,  # the most features that one layer hands to the next
) -> tuple[Array, Any]:
    """A whole model on x, (samples, steps, ...), from zero states."""
    samples, steps = x.shape[:2]
    features = max(widest, x.shape[2]) if x.ndim == 3 else widest
    count = max(FEWEST, MODEL_NUMBERS // (steps * features + 1))
    if samples <= count:
        return infer_all(x, None, lengths)

    checks.real_steps(lengths, steps, samples)
    lengths = None if lengths is None else np.asarray(lengths)
    finals = []
    for first in range(0, samples, count):
        some = slice(first, first + count)
        piece, final = infer_all(x[some], None, None if lengths is None else lengths[some])
        if first == 0:
            output = np.empty((samples, *piece.shape[1:]), piece.dtype)
        output[some] = piece
        finals.append(final)
    return output, _joined(finals)


def _joined(states: Sequence[Any]) -> Any:
    """One state from each piece's. It is h, a State such as (h, c), or a model's list of them."""
    if isinstance(states[0], np.ndarray):
        return np.concatenate(states, axis=1)  # (layers * directions, samples, hidden)
    parts = [_joined(part) for part in zip(*states)]
    return parts if isinstance(states[0], list) else states[0]._make(parts)
