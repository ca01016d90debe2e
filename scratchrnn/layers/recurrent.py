"""A layer made of any cell: it owns the weights, checks the input and calls stack.py."""

from __future__ import annotations

import copy
import functools
import itertools
import warnings
from contextlib import AbstractContextManager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from scratchrnn.activations import Array
from scratchrnn.cells.base import Cell
from scratchrnn.layers import checks, initial, pieces, stack
from scratchrnn.layers.base import Layer, Lengths, Seed
from scratchrnn.layers.cell_weights import CellWeights, for_cell
from scratchrnn.layers.directions import Direction
from scratchrnn.layers.layout import Layout
from scratchrnn.layers.results import RecurrentGradients, RecurrentRun
from scratchrnn.layers.simple import dropout_mask
from scratchrnn.machine import one_thread_for


class Recurrent(Layer):
    """Any cell, stacked and in one or both directions. The arguments are PyTorch's, and:

    return_sequences   False gives only each direction's final h, joined
    init               "pytorch" or "keras": whose way of drawing the first weights
    forget_bias        the forget gate's first bias; init="keras" makes it 1
    seed               a number, or a NumPy Generator to share between layers
    """

    stateful = True

    def __init__(
        self,
        cell: Cell | type[Cell],
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        return_sequences: bool = True,
        dtype: DTypeLike = np.float32,
        seed: Seed = None,
        *,
        init: initial.Init = "pytorch",
        forget_bias: float | None = None,
        **unknown: Any,
    ) -> None:
        if unknown:
            raise TypeError(
                f"{type(self).__name__} has no option {', '.join(unknown)}; "
                f"expected only {', '.join(self.arguments())}"
            )
        self.cell = cell() if isinstance(cell, type) else cell
        if not isinstance(self.cell, Cell):
            raise TypeError(f"expected a subclass of scratchrnn.Cell; got {cell!r}")
        self.input_size = checks.count("input_size", input_size)
        self.hidden_size = checks.count("hidden_size", hidden_size)
        self.num_layers = checks.count("num_layers", num_layers)
        self.bias = checks.flag("bias", bias)
        self.batch_first = checks.flag("batch_first", batch_first)
        self.dropout = checks.between("dropout", dropout, 0, 1)
        self.bidirectional = checks.flag("bidirectional", bidirectional)
        self.return_sequences = checks.flag("return_sequences", return_sequences)
        self.rng = np.random.default_rng(seed)
        if dropout and num_layers == 1:
            warnings.warn("dropout acts between layers, so with one it does nothing", stacklevel=3)

        dtype = checks.float_type(dtype)
        self.directions = 2 if bidirectional else 1
        # Both of these are indexed [layer][direction].
        self.cells = [[self.cell] * self.directions for _ in range(num_layers)]
        self.weights: list[list[CellWeights]] = [[] for _ in range(num_layers)]
        arrays: dict[str, Array] = {}
        for layer, reverse in itertools.product(range(num_layers), range(self.directions)):
            features = input_size if layer == 0 else self.directions * hidden_size
            drawn = initial.cell_weights(
                self.cell, features, hidden_size, bias, init, forget_bias, self.rng
            )
            own = {name: array.astype(dtype) for name, array in drawn.items()}
            weights = CellWeights(own, layer, bool(reverse))
            self.weights[layer].append(weights)
            arrays |= {key: own[name] for name, key in weights.keys.items()}
        super().__init__(arrays)
        self.largest_weight = max(array.size for array in arrays.values())

    def forward(
        self, x: ArrayLike, state: Any = None, lengths: Lengths = None, training: bool = False
    ) -> RecurrentRun:
        """Run the sequence, keeping a record for `backward`. `training` turns dropout on."""
        x, layout = self._checked_input(x, lengths)
        x = layout.fill_padding(x.copy()).astype(layout.dtype, copy=False)  # padding may be NaN
        layers = self._start(layout.to_states("state", state), layout.batch)
        draw_dropout = None
        if training and self.dropout:
            draw_dropout = functools.partial(dropout_mask, p=self.dropout, rng=self.rng)

        with self._threads(layout):
            outputs, finals, records = stack.forward(
                layers, x, layout.real, draw_dropout, self.return_sequences, remember=True
            )
        # The run takes its final state from the records, when asked.
        return RecurrentRun(layout.output(outputs, finals), records, self.stamp(), layout)

    def backward(
        self, run: RecurrentRun, d_output: ArrayLike, d_state: Any = None
    ) -> RecurrentGradients:
        """From the gradients of run.output and, if the loss used it, of run.state."""
        d_output, layout = self.checked_gradient(run, d_output), run.layout
        d_outputs, d_finals = None, layout.to_states("d_state", d_state)
        if self.return_sequences:
            d_outputs = layout.fill_padding(layout.to_columns(d_output).copy())
        else:
            layout.add_to_finals(d_finals[-1], d_output)

        with self._threads(layout):
            d_x, passes = stack.backward(run.saved, d_outputs, d_finals)

        d_params: dict[str, Array] = {}
        for i, layer in enumerate(passes):
            for j, found in enumerate(layer):
                self.weights[i][j].name_gradients(found.weights, d_params)
        return RecurrentGradients(layout.from_columns(d_x), d_params, passes, layout)

    def infer(self, x: ArrayLike, state: Any = None, lengths: Lengths = None) -> tuple[Array, Any]:
        x, layout = self._checked_input(x, lengths)
        states = layout.to_states("state", state)
        with self._threads(layout):
            outputs, finals = pieces.infer(self._start, x, states, layout, self.return_sequences)
        return layout.output(outputs, finals), layout.from_states(finals)

    def __call__(
        self, x: ArrayLike, state: Any = None, lengths: Lengths = None
    ) -> tuple[Array, Any]:
        """Inference: (output, final state). Pass that state to the next call to carry on."""
        return self.infer(x, state, lengths)

    def with_cell(self, cell: Cell, layer: int = 0, reverse: bool = False) -> Self:
        """A twin that shares our weights, but runs `cell` in one layer and direction."""
        direction = checks.direction(layer, reverse, self.num_layers, self.directions)
        twin = copy.copy(self)
        twin.cells = [list(cells) for cells in self.cells]
        twin.cells[layer][direction] = cell
        return twin

    def gate_names(self, parameter: str) -> tuple[str, ...]:
        gated = ("weight_ih_", "weight_hh_", "bias_ih_", "bias_hh_")
        return self.cell.gates if parameter.startswith(gated) else ()

    def _checked_input(self, x: ArrayLike, lengths: Lengths) -> tuple[Array, Layout]:
        """A view of x as (longest, features, batch), and the shapes of this call."""
        x = checks.sequence(x, self.input_size, self.batch_first)
        if x.ndim == 2:
            steps, batch = len(x), 1
        elif self.batch_first:
            batch, steps, _ = x.shape
        else:
            steps, batch, _ = x.shape
        longest, real = checks.real_steps(lengths, steps, batch)
        layout = Layout(
            x.ndim == 3,
            self.batch_first,
            steps,
            batch,
            self.num_layers,
            self.directions,
            self.hidden_size,
            self.cell.state_type,
            self.dtype,
            longest,
            real,
        )
        return layout.to_columns(x), layout

    def _start(self, states: list[list[Any]], batch: int) -> list[list[Direction]]:
        """Each layer's and direction's cell, weights and initial state."""
        layers: list[list[Direction]] = []
        for i, cells in enumerate(self.cells):
            layers.append([])
            for j, cell in enumerate(cells):
                weights = for_cell(self.weights[i][j].arrays, cell.own_bias, batch)
                layers[i].append(Direction(cell, weights, states[i][j]))
        return layers

    def _threads(self, layout: Layout) -> AbstractContextManager[None]:
        """For speed alone. No product is larger than the largest weight times every column."""
        return one_thread_for(self.largest_weight * layout.longest * layout.batch)
