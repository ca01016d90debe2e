"""What a cell is: one time step, forward and backward. It knows nothing of time or depth.

Read rnn.py first, for the smallest example. A cell takes an input x and the `previous` state,
and gives a new state h of `hidden` numbers. It starts from two products:

    from_input = W_ih @ x + b        input to hidden; bptt.py computes it, for many steps at once
    from_state = W_hh @ previous.h   hidden to hidden; the cell computes it

A cell with gates needs several such sums, so each product has `hidden` rows for each gate.

Every array is (rows, batch): one column per sequence, as in the textbook. `@` is the matrix
product and `*` multiplies element by element. `d_x` is the gradient of the loss with respect
to `x`, and has the shape of `x`. `d_next` is the gradient of the state that a step gave.
"""

from abc import ABC, abstractmethod
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from scratchrnn.activations import Array


class State(NamedTuple):
    """What one step hands to the next. A cell may define a longer State, with h first."""

    h: Array  # (hidden, batch); also the step's output


class Products(NamedTuple):
    """The gradients of a step's two products, from which the weights get theirs."""

    from_input: Array  # holds d_from_input, (gates * hidden, batch)
    from_state: Array  # holds d_from_state, likewise


class Weights(SimpleNamespace):
    """One cell's weights, and any that it asked for in `extra_weights`."""

    ih: Array  # (gates * hidden, features)
    hh: Array  # (gates * hidden, hidden)
    bias: Array  # b, as the same column for every sequence: (gates * hidden, batch)
    bias_hh: Array  # likewise, and only for a cell with `own_bias`


class Cell(ABC):
    """Write `forward` and `backward`; `Recurrent(YourCell, ...)` does the rest."""

    gates: ClassVar[tuple[str, ...]] = ()  # names the blocks of rows; no gates means one block
    state_type: ClassVar[type[Any]] = State
    # PyTorch keeps a bias for each product. Where the products are simply added, only their sum
    # matters, so b = b_ih + b_hh. With `own_bias`, b = b_ih and the cell adds b_hh itself.
    own_bias: ClassVar[bool] = False

    @abstractmethod
    def forward(self, from_input: Array, previous: Any, weights: Weights) -> tuple[Any, Any]:
        """Return the new State, and a Step: `previous` and whatever else `backward` will need."""

    @abstractmethod
    def backward(self, d_next: Any, step: Any, weights: Weights) -> tuple[Any, Products]:
        """From the gradient of the new State, return that of `previous` and of the products."""

    def extra_weights(self, hidden: int) -> dict[str, tuple[int, ...]]:
        """Names and shapes of any further weights, such as peepholes."""
        return {}

    def weight_gradients(self, d: Products, steps: Any) -> dict[str, Array]:
        """The gradients of the weights that `forward` used. Called with many steps at once.

        `steps` looks like one Step, but in its arrays, as in `d`, the columns of all steps lie
        side by side: (rows, steps * batch). Every step used the same weights, so their gradient
        is a sum over time, and a matrix product over these columns is exactly that sum.
        """
        # from_state = weights.hh @ previous.h
        gradients = {"hh": d.from_state @ steps.previous.h.T}
        if self.own_bias:
            gradients["bias_hh"] = sum_columns(d.from_state)
        return gradients

    def __repr__(self) -> str:
        return type(self).__name__


def per_gate(rows: Array, gates: int) -> tuple[Array, ...]:
    """Cut (gates * hidden, batch) into one (hidden, batch) block per gate, without copying."""
    if len(rows) % gates:
        raise ValueError(f"there is no equal division of {len(rows)} rows among {gates} gates")
    hidden = len(rows) // gates
    blocks = []
    for start in range(0, len(rows), hidden):
        blocks.append(rows[start : start + hidden])
    return tuple(blocks)


def sum_columns(d: Array) -> Array:
    """The gradient of a column that was added to every column. Faster than d.sum(axis=1)."""
    return d @ np.ones(d.shape[1], d.dtype)
