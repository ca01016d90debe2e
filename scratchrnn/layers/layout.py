"""Between the caller's arrays, laid out as PyTorch's are, and the loop's, with a column each.

                caller                                      loop
    sequence    (steps, batch, features), or batch first    (steps, features, batch)
    state       (layers * directions, batch, hidden)        [layer][direction] -> (hidden, batch)

An unbatched sequence is (steps, features), and its state has no batch axis either. Steps past
the longest length are padding in every sequence, so the loop never sees them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scratchrnn.activations import Array
from scratchrnn.columns import Mask
from scratchrnn.layers import checks


@dataclass(slots=True)
class Layout:
    """The shapes of one call."""

    batched: bool
    batch_first: bool
    steps: int
    batch: int
    layers: int
    directions: int
    hidden: int
    state_type: Any
    dtype: np.dtype[np.floating]
    longest: int  # the loop's steps
    real: Mask | None  # (longest, batch)

    def to_columns(self, sequence: Array) -> Array:
        """A view of the caller's sequence as (longest, features, batch)."""
        if not self.batched:
            sequence = sequence[:, :, None]
        else:
            sequence = sequence.transpose((1, 2, 0) if self.batch_first else (0, 2, 1))
        return sequence if self.longest == self.steps else sequence[: self.longest]

    def from_columns(self, sequence: Array, padding: float = 0) -> Array:
        """Undo `to_columns`, with `padding` in the steps that it cut off."""
        if len(sequence) < self.steps:
            whole = np.full((self.steps, *sequence.shape[1:]), padding, self.dtype)
            whole[: self.longest] = sequence
            sequence = whole
        if not self.batched:
            return sequence[:, :, 0]
        return sequence.transpose((2, 0, 1) if self.batch_first else (0, 2, 1))

    def fill_padding(self, sequence: Array, value: float = 0) -> Array:
        """Overwrite the padding of a (steps, features, batch) array of our own, and return it."""
        if self.real is not None:
            # Inference may bring all the caller's steps, with the last ones filled already.
            sequence[: self.longest].transpose(0, 2, 1)[~self.real] = value
        return sequence

    def to_states(self, name: str, state: Any) -> list[list[Any]]:
        """Copy the caller's h, or (h, c), into one State per layer and direction. None is zero."""
        given, shape = self._checked_state(name, state), (self.hidden, self.batch)
        states: list[list[Any]] = []
        for row in range(self.layers * self.directions):
            parts = []
            for part in given:
                parts.append(np.zeros(shape, self.dtype) if part is None else part[row].T.copy())
            if row % self.directions == 0:
                states.append([])
            states[-1].append(self.state_type(*parts))
        return states

    def _checked_state(self, name: str, state: Any) -> list[Array | None]:
        """Each part as (layers * directions, batch, hidden), or None."""
        fields, rows = self.state_type._fields, self.layers * self.directions
        if state is None:
            return [None] * len(fields)
        if len(fields) == 1:
            state = (state,)
        elif not isinstance(state, (tuple, list)) or len(state) != len(fields):
            came = checks.describe(state)
            raise ValueError(f"expected {name} as a tuple ({', '.join(fields)}); got {came}")

        shape = (rows, self.batch, self.hidden) if self.batched else (rows, self.hidden)
        parts = list(state)
        for i, part in enumerate(state):
            if part is not None:
                part = checks.numbers(f"{name} {fields[i]}", part, self.dtype, shape)
                parts[i] = part if self.batched else part[:, None]
        return parts

    def from_states(self, states: list[list[Any]]) -> Any:
        """The caller's h, or (h, c): row layer * directions + direction of each."""
        parts = []
        for field in range(len(states[0][0])):
            part = np.empty((self.layers * self.directions, self.hidden, self.batch), self.dtype)
            row = 0
            for layer in states:
                for state in layer:
                    part[row] = state[field]
                    row += 1
            parts.append(part.mT if self.batched else part[:, :, 0])
        return parts[0] if len(parts) == 1 else self.state_type(*parts)

    def output(self, outputs: Array | None, finals: list[list[Any]]) -> Array:
        """The caller's output. Without outputs: the top layer's final h, joined."""
        if outputs is not None:
            return self.from_columns(self.fill_padding(outputs))
        joined = np.concatenate([state.h for state in finals[-1]])  # (directions * hidden, batch)
        return joined.T if self.batched else joined[:, 0]

    def add_to_finals(self, d_top: list[Any], d_joined: Array) -> None:
        """The backward pass of that joining."""
        d_columns = d_joined.T if self.batched else d_joined[:, None]
        for i, d_state in enumerate(d_top):
            d_h = d_state.h
            d_h += d_columns[i * self.hidden : (i + 1) * self.hidden]  # in place

    def over_time(self, values: list[Array], reverse: bool) -> Array:
        """One array per step, laid out like the output: in the input's order, NaN in padding."""
        sequence = np.array(values[::-1] if reverse else values)
        return self.from_columns(self.fill_padding(sequence, np.nan), np.nan)

    def states_over_time(self, states: list[Any], reverse: bool) -> dict[str, Array]:
        parts = zip(self.state_type._fields, zip(*states))
        return {name: self.over_time(list(values), reverse) for name, values in parts}
