"""Array handling for the loop through time, where each sequence of a batch is a column."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scratchrnn.activations import Array

Mask = NDArray[np.bool_]

BLOCK = 2**16  # numbers in one block of input products: few enough to stay in the CPU's cache


def as_columns(bias: Array, batch: int) -> Array:
    """The same column for every sequence. Adding that is faster than broadcasting at each step."""
    return bias[:, None] if batch == 1 else bias[:, None].repeat(batch, 1)


@functools.lru_cache
def cutter(rows: int, blocks: int) -> Callable[[Array], tuple[Array, ...]]:
    """A function that cuts that many rows into equal blocks. Cells call it at every step."""
    if rows % blocks:
        raise ValueError(f"expected rows that can be cut into {blocks} equal blocks; got {rows}")
    size = rows // blocks
    cuts = [slice(i * size, (i + 1) * size) for i in range(blocks)]
    return operator.itemgetter(*cuts) if blocks > 1 else lambda whole: (whole,)


@functools.lru_cache(8)
def ones(length: int, dtype: np.dtype[Any]) -> Array:
    """Shared between callers, so never write to it."""
    return np.ones(length, dtype)


def each_product(weight: Array, bias: Array, x: Array) -> Iterator[Array]:
    """Yield weight @ x[t] + bias for each t. No step waits for another, so many go at once."""
    at_once = 1 + BLOCK // (bias.size + 1)
    for start in range(0, len(x), at_once):
        block = x[start : start + at_once]
        if x.shape[2] == 1:  # one sequence: its steps are the rows of a single product
            products = block[:, :, 0].dot(weight.T)[:, :, None]
        else:  # With one feature, * gives the same as @, and NumPy's @ is very slow at it.
            products = weight * block if x.shape[1] == 1 else weight @ block
        products += bias[None]
        yield from itertools.islice(products, len(products))  # iterating to its end is slow


def select(real: Mask, state: Any, otherwise: Any) -> Any:
    """A State with the columns of `state` where `real` is true, and the rest from `otherwise`."""
    if 0 not in real.tobytes():  # the quickest way to ask whether all are true
        return state
    return type(state)(*map(np.where, itertools.repeat(real), state, otherwise))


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
    return joined, joined if all(map(operator.is_, firsts, seconds)) else join(seconds)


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
