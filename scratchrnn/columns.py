"""Array handling for the loop through time, where each sequence of a batch is a column."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchrnn.activations import Array

Mask = NDArray[np.bool_]

BLOCK = 2**16  # numbers in one block of input products: few enough to stay in the CPU's cache


def as_columns(bias: Array, batch: int) -> Array:
    """The same column for every sequence. Adding that is faster than broadcasting at each step."""
    return bias[:, None] if batch == 1 else bias[:, None].repeat(batch, 1)


def each_product(weight: Array, bias: Array, x: Array) -> Iterator[Array]:
    """Yield weight @ x[t] + bias for each t. No step waits for another, so many go at once."""
    _, features, batch = x.shape
    at_once = 1 + BLOCK // (bias.size + 1)
    for start in range(0, len(x), at_once):
        block = x[start : start + at_once]  # (steps, features, batch)
        if features != 1 and batch != 1:
            products = weight @ block
        elif features == 1:  # then * gives the same as @, and NumPy's @ is very slow at it
            products = weight * block
        else:  # one sequence: with its steps as the rows of a matrix, one product does them all
            products = block[:, :, 0].dot(weight.T)[:, :, None]
        products += bias[None]  # (1, rows, batch): the same for every step
        yield from itertools.islice(products, len(products))  # iterating to its end is slow


def select(real: Mask, state: Any, otherwise: Any) -> Any:
    """A State with the columns of `state` where `real` is true, and the rest from `otherwise`."""
    if np.count_nonzero(real) == len(real):
        return state
    parts = []
    for i, part in enumerate(state):  # h, and the LSTM's c
        parts.append(np.where(real, part, otherwise[i]))
    return type(state)(*parts)


def as_matrix(sequence: Array) -> Array:
    """(steps, rows, batch) as (rows, steps * batch): the steps side by side."""
    return sequence.transpose(1, 0, 2).reshape(sequence.shape[1], -1)


def as_sequence(matrix: Array, shape: tuple[int, ...]) -> Array:
    """Undo `as_matrix`."""
    steps, rows, batch = shape
    return np.ascontiguousarray(matrix.reshape(rows, steps, batch).transpose(1, 0, 2))


def side_by_side(pairs: Sequence[tuple[Array, Array]], real: Mask | None) -> tuple[Array, Array]:
    """Join a pair of arrays from each step into two matrices, with 0 for padding."""

    def join(arrays: tuple[Array, ...]) -> Array:
        joined = np.concatenate(arrays, 1)
        if real is not None:
            joined *= real.astype(joined.dtype).ravel()
        return joined

    firsts, seconds = zip(*pairs)
    joined = join(firsts)
    if all(map(operator.is_, firsts, seconds)):  # the LSTM and the RNN give one array twice
        return joined, joined
    return joined, join(seconds)


class AllSteps:
    """Looks like one Step, but each array in it holds all steps side by side.

    An array is joined only when asked for: most are never needed again.
    """

    def __init__(self, steps: list[Any]) -> None:
        self._steps = steps

    def __getattr__(self, name: str) -> Any:
        values = list(map(operator.attrgetter(name), self._steps))
        joined = np.concatenate(values, 1) if type(values[0]) is np.ndarray else AllSteps(values)
        setattr(self, name, joined)
        return joined
