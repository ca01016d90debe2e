"""What every layer can do.

`forward` returns a Run, and `backward` takes that Run back. A layer keeps nothing between the
two, so it can be used twice before a backward pass.
"""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from scratchrnn.activations import Array
from scratchrnn.layers import checks
from scratchrnn.layers.parameters import Parameters

Seed: TypeAlias = "int | np.random.Generator | None"
Lengths: TypeAlias = ArrayLike | None


@dataclass(repr=False)
class Run:
    """The result of a forward pass, and what its backward pass will need."""

    output: Array
    saved: Any
    stamp: tuple[Parameters, int]  # which weights made this run

    @property
    def state(self) -> Any:
        """The final state. Most layers have none; results.py gives a recurrent layer's."""
        return None


@dataclass(repr=False)
class Gradients:
    """The gradient of the loss for all that went into a forward pass, each in its own shape."""

    input: Any  # None where the input is indices
    params: dict[str, Array]

    @property
    def state(self) -> Any:
        """The gradient of the initial state, for a layer that has one."""
        return None


class Layer(ABC):
    stateful = False  # whether it takes a state and returns one

    def __init__(self, arrays: dict[str, Array] | None = None) -> None:
        self.params = Parameters(arrays or {})

    @abstractmethod
    def forward(
        self, x: ArrayLike, state: Any = None, lengths: Lengths = None, training: bool = False
    ) -> Run:
        """A layer ignores the arguments that mean nothing to it."""

    @abstractmethod
    def backward(self, run: Any, d_output: ArrayLike, d_state: Any = None) -> Gradients:
        """From the gradients of run.output and run.state, find all the others."""

    def infer(self, x: ArrayLike, state: Any = None, lengths: Lengths = None) -> tuple[Array, Any]:
        """The output and the final state, with dropout off and no record kept."""
        run = self.forward(x, state, lengths)
        return run.output, run.state

    def __call__(self, x: ArrayLike, state: Any = None, lengths: Lengths = None) -> Any:
        """Inference. A recurrent layer returns (output, state); any other, the output."""
        return self.infer(x, state, lengths)[0]

    def stamp(self) -> tuple[Parameters, int]:
        return self.params, self.params.version

    def checked_gradient(self, run: Run, d_output: ArrayLike) -> Array:
        """`d_output` as an array, once we know that it fits `run` and that `run` is current."""
        if not isinstance(run, Run):
            raise TypeError(f"expected the run that forward() returned; got {type(run).__name__}")
        params, version = run.stamp
        if params is not self.params:
            raise ValueError("expected a run from this layer's forward(); got another layer's")
        if version != params.version:
            raise ValueError(
                "the weights have changed since this run, so its gradients would be wrong. "
                "Call forward() again, or call backward() before the optimiser's step"
            )
        return checks.numbers("d_output", d_output, run.output.dtype, run.output.shape)

    def state_dict(self) -> dict[str, Array]:
        """A copy of the weights, with PyTorch's names, shapes and gate order."""
        return {name: array.copy() for name, array in self.params.items()}

    def load_state_dict(self, arrays: Mapping[str, ArrayLike]) -> None:
        """Copy in every weight, from arrays or PyTorch tensors. On an error nothing changes."""
        if not isinstance(arrays, Mapping):
            raise TypeError(f"expected a dict of weights by name; got {type(arrays).__name__}")
        missing = [name for name in self.params if name not in arrays]
        unknown = [name for name in arrays if name not in self.params]
        if missing or unknown:
            raise ValueError(
                f"expected the weights {list(self.params)}; missing {missing}, unknown {unknown}"
            )
        self.params.update(arrays)

    def astype(self, dtype: DTypeLike) -> Self:
        """An independent copy that computes in float32 or float64."""
        dtype = checks.float_type(dtype)
        # deepcopy takes whatever it finds in its memo to be an object's finished copy.
        memo: dict[int, Any] = {id(array): array.astype(dtype) for array in self.params.values()}
        return copy.deepcopy(self, memo)

    @property
    def dtype(self) -> np.dtype[np.floating]:
        for array in self.params.arrays.values():
            return array.dtype
        raise AttributeError(f"{type(self).__name__} has no weights, so it has no dtype")

    def gate_names(self, parameter: str) -> tuple[str, ...]:
        """The gates whose blocks of rows make up that parameter, if any."""
        return ()

    @classmethod
    def arguments(cls) -> dict[str, inspect.Parameter]:
        """The constructor's named arguments."""
        declared = inspect.signature(cls).parameters.values()
        return {p.name: p for p in declared if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}

    def settings(self) -> dict[str, Any]:
        """The arguments that build a layer of this shape. Each is an attribute of the same name."""
        return {name: getattr(self, name) for name in self.arguments() if hasattr(self, name)}

    def __repr__(self) -> str:
        declared = self.arguments()
        shown = [
            repr(value) if declared[name].default is inspect.Parameter.empty else f"{name}={value}"
            for name, value in self.settings().items()
            if value != declared[name].default
        ]
        return f"{type(self).__name__}({', '.join(shown)})"
