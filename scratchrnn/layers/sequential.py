"""A model: layers one after another, with samples along axis 0."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from scratchrnn.activations import Array
from scratchrnn.columns import Mask
from scratchrnn.layers import checks, pieces
from scratchrnn.layers.attention import Attention
from scratchrnn.layers.base import Gradients, Layer, Lengths, Run
from scratchrnn.layers.parameters import Parameters
from scratchrnn.layers.recurrent import Recurrent
from scratchrnn.layers.simple import Embedding, Linear


@dataclass(repr=False)
class ModelRun(Run):
    padding: Mask | None  # (batch, steps): where the input was set to 0
    with_state: list[int]  # the indices of the stateful layers

    @cached_property
    def state(self) -> Any:
        return [self.saved[i].state for i in self.with_state]

    @property
    def layers(self) -> list[Any]:
        """Each layer's own run: `run.layers[0].gates()`."""
        return list(self.saved)


@dataclass(repr=False)
class ModelGradients(Gradients):
    layers: list[Any]  # each layer's own gradients
    with_state: list[int]

    @cached_property
    def state(self) -> Any:
        return [self.layers[i].state for i in self.with_state]


class Sequential(Layer):
    """Its state is a list, one entry per recurrent layer. Its weights are "0.weight" and so on."""

    def __init__(self, *layers: Layer) -> None:
        if not layers or not all(isinstance(layer, Layer) for layer in layers):
            raise TypeError(f"expected layers, as in Sequential(first, second); got {layers!r}")
        self.layers = layers
        self.with_state = [i for i, layer in enumerate(layers) if layer.stateful]
        self.stateful = bool(self.with_state)
        inner = list(leaves(self))
        if len({id(layer.params) for layer in inner}) < len(inner):
            raise ValueError("expected distinct layers; got the same layer twice. Make a new one")
        if not all(getattr(layer, "batch_first", True) for layer in inner):
            raise ValueError(
                "expected batch_first=True, since a Sequential takes samples along axis 0; "
                "got a time-major recurrent layer"
            )
        over_time = [layer for layer in inner if isinstance(layer, Recurrent | Attention)]
        for layer in over_time[:-1]:
            if not getattr(layer, "return_sequences", False):
                raise ValueError(
                    f"expected a sequence for {over_time[-1]!r} to read; got one row per sample "
                    f"from {layer!r}. Only the last recurrent layer may set return_sequences=False"
                )
        # For each layer: its own name for a weight -> the model's
        self.names = [{own: f"{i}.{own}" for own in layer.params} for i, layer in enumerate(layers)]
        arrays = {
            name: layer.params[own]
            for layer, names in zip(layers, self.names)
            for own, name in names.items()
        }
        if len(dtypes := {array.dtype.name for array in arrays.values()}) > 1:
            raise ValueError(f"expected all layers to have one dtype; got {sorted(dtypes)}")
        self.params = Parameters(arrays, parts=tuple(layer.params for layer in layers))
        self.batch_axes = 2 if isinstance(inner[0], Embedding) else 3  # in a batch of sequences
        self.widest = _widest(inner)

    def forward(
        self, x: ArrayLike, state: Any = None, lengths: Lengths = None, training: bool = False
    ) -> ModelRun:
        x, padding = self._without_padding(x, lengths)
        states, runs = self._one_each("state", state), []
        for i, layer in enumerate(self.layers):
            runs.append(layer.forward(x, states[i], lengths, training))
            x = runs[i].output
        return ModelRun(runs[-1].output, runs, self.stamp(), padding, self.with_state)

    def backward(self, run: ModelRun, d_output: ArrayLike, d_state: Any = None) -> ModelGradients:
        d_x = self.checked_gradient(run, d_output)
        d_finals = self._one_each("d_state", d_state)
        found: list[Gradients] = []
        for i in reversed(range(len(self.layers))):
            found.insert(0, self.layers[i].backward(run.saved[i], d_x, d_finals[i]))
            d_x = found[0].input  # this layer's input was the output of the one before
        if run.padding is not None and d_x is not None:
            d_x[run.padding] = 0

        d_params = {}
        for i, names in enumerate(self.names):
            for own, gradient in found[i].params.items():
                d_params[names[own]] = gradient
        return ModelGradients(d_x, d_params, found, self.with_state)

    def infer(self, x: Any, state: Any = None, lengths: Lengths = None) -> tuple[Array, Any]:
        if state is None and (x := checks.as_array("x", x)).ndim == self.batch_axes:
            return pieces.by_samples(self._infer_all, x, lengths, self.widest)
        return self._infer_all(x, state, lengths)

    def __call__(
        self, x: ArrayLike, state: Any = None, lengths: Lengths = None, return_state: bool = False
    ) -> Any:
        """Inference: the output or, with return_state=True, (output, state)."""
        output, state = self.infer(x, state, lengths)
        return (output, state) if return_state else output

    def summary(self, x: ArrayLike | None = None) -> str:
        """A table of the layers and their weights. Given a sample `x`, of their outputs too."""
        rows = [("layer", "shape", "parameters")]
        for i, layer in enumerate(self.layers):
            x = None if x is None else layer.infer(x)[0]
            count = layer.params.size
            rows.append((f"{i} {layer!r}", "" if x is None else f"-> {x.shape}", f"{count:,}"))
            rows += [(f"    {name}", str(array.shape), "") for name, array in layer.params.items()]
        rows.append(("total", "", f"{self.params.size:,}"))
        first, second, third = (max(map(len, column)) for column in zip(*rows))
        return "\n".join(f"{a:{first}}  {b:{second}}  {c:>{third}}".rstrip() for a, b, c in rows)

    def gate_names(self, parameter: str) -> tuple[str, ...]:
        index, name = parameter.split(".", 1)
        return self.layers[int(index)].gate_names(name)

    def __getitem__(self, index: int) -> Any:
        return self.layers[index]

    def __repr__(self) -> str:
        return f"Sequential({', '.join(map(repr, self.layers))})"

    def _infer_all(self, x: Any, state: Any, lengths: Lengths) -> tuple[Array, Any]:
        x, _ = self._without_padding(x, lengths)
        states, finals = self._one_each("state", state), []
        for i, layer in enumerate(self.layers):
            x, final = layer.infer(x, states[i], lengths)
            if layer.stateful:
                finals.append(final)
        return x, finals

    def _without_padding(self, x: Any, lengths: Lengths) -> tuple[Any, Mask | None]:
        """Padding may hold anything, and the small layers do not know to look away from it."""
        if lengths is None or isinstance(next(leaves(self)), Recurrent):
            return x, None
        x = checks.as_array("x", x).copy()
        if x.ndim != self.batch_axes:
            return x, None
        padding = checks.padding(lengths, *x.shape[:2])
        x[padding] = 0
        return x, padding

    def _one_each(self, name: str, state: Any) -> list[Any]:
        """Deal the recurrent layers' states out among all the layers."""
        states = [None] * len(self.layers)
        if state is None:
            return states
        if not isinstance(state, (list, tuple)) or len(state) != len(self.with_state):
            raise ValueError(
                f"expected {name} as a list of {len(self.with_state)}, one entry for each "
                f"recurrent layer; got {checks.describe(state)}"
            )
        for n, i in enumerate(self.with_state):
            states[i] = state[n]
        return states


def leaves(model: Layer) -> Iterator[Layer]:
    """Every layer in a model, however deeply nested. A lone layer gives itself."""
    if isinstance(model, Sequential):
        for layer in model.layers:
            yield from leaves(layer)
    else:
        yield model


def _widest(layers: list[Layer]) -> int:
    """The most features that any of these layers hands on for every step."""
    widths = [1]
    for layer in layers:
        if isinstance(layer, Linear):
            widths.append(layer.out_features)
        elif isinstance(layer, Embedding):
            widths.append(layer.embedding_dim)
        elif isinstance(layer, Recurrent) and layer.return_sequences:
            widths.append(layer.directions * layer.hidden_size)
        elif isinstance(layer, Recurrent | Attention):
            break  # from here on there is one row for each sample
    return max(widths)
