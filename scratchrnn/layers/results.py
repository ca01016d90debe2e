"""What a recurrent layer's passes return, with every step's gates and gradients within reach."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from scratchrnn import bptt
from scratchrnn.activations import Array
from scratchrnn.layers import checks
from scratchrnn.layers.base import Gradients, Run
from scratchrnn.layers.layout import Layout


@dataclass(repr=False)
class RecurrentRun(Run):
    """`gates` and `states` are laid out like the output of one direction, with NaN in padding."""

    layout: Layout

    @cached_property
    def state(self) -> Any:
        """The final h, or (h, c). Training seldom needs it, so it is laid out only on request."""
        finals = [[record.states[-1] for record in layer.records] for layer in self.saved]
        return self.layout.from_states(finals)

    def record(self, layer: int = 0, reverse: bool = False) -> bptt.Record:
        """The loop's own record: (hidden, batch) arrays, in the order that it visited them."""
        direction = checks.direction(layer, reverse, self.layout.layers, self.layout.directions)
        record: bptt.Record = self.saved[layer].records[direction]
        return record

    def gates(self, layer: int = 0, reverse: bool = False) -> dict[str, Array]:
        """Each gate at every step. A cell's Step holds the gate "forget" as `forget_gate`."""
        record = self.record(layer, reverse)
        gates = {}
        for gate in record.cell.gates:
            for field in (gate, f"{gate}_gate"):
                if hasattr(record.steps[0], field):
                    values = [getattr(step, field) for step in record.steps]
                    gates[gate] = self.layout.over_time(values, reverse)
        return gates

    def states(self, layer: int = 0, reverse: bool = False) -> dict[str, Array]:
        """h, and the LSTM's c, after every step."""
        return self.layout.states_over_time(self.record(layer, reverse).states, reverse)


@dataclass(repr=False)
class RecurrentGradients(Gradients):
    passes: list[list[bptt.Gradients]]  # [layer][direction]
    layout: Layout

    @cached_property
    def state(self) -> Any:
        return self.layout.from_states([[each.initial for each in layer] for layer in self.passes])

    def states(self, layer: int = 0, reverse: bool = False) -> dict[str, Array]:
        """The gradient that reached each of `run.states()`: the cell's `d_next` at every step."""
        direction = checks.direction(layer, reverse, self.layout.layers, self.layout.directions)
        return self.layout.states_over_time(self.passes[layer][direction].states, reverse)
