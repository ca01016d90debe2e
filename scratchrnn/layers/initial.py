"""The weights that training starts from, drawn as PyTorch or as Keras draws them."""

from __future__ import annotations

from typing import Literal

import numpy as np

from scratchrnn.activations import Array
from scratchrnn.cells import Cell, per_gate
from scratchrnn.layers import checks

Init = Literal["pytorch", "keras"]


def draw(
    name: str, shape: tuple[int, ...], fan_in: int, init: Init, rng: np.random.Generator
) -> Array:
    """One array of weights, in float64."""
    if init not in ("pytorch", "keras"):
        raise ValueError(f"expected init='pytorch' or 'keras'; got {init!r}")
    if init == "keras" and name.startswith("bias"):
        return np.zeros(shape)
    if init == "keras" and name == "hh":
        # Orthonormal columns keep a vector's length, step after step.
        q, r = np.linalg.qr(rng.standard_normal(shape))
        return np.ascontiguousarray(q * np.sign(np.diag(r)))
    limit = np.sqrt(6 / sum(shape)) if init == "keras" else 1 / np.sqrt(fan_in)  # Keras: Glorot
    return rng.uniform(-limit, limit, shape)


def cell_weights(
    cell: Cell,
    features: int,
    hidden: int,
    bias: bool,
    init: Init,
    forget_bias: float | None,
    rng: np.random.Generator,
) -> dict[str, Array]:
    """The weights for one direction of one layer, under the names that the cell knows."""
    rows = max(1, len(cell.gates)) * hidden
    shapes: dict[str, tuple[int, ...]] = {"ih": (rows, features), "hh": (rows, hidden)}
    if bias:
        shapes |= {"bias_ih": (rows,), "bias_hh": (rows,)}
    shapes |= cell.extra_weights(hidden)
    weights = {name: draw(name, shape, hidden, init, rng) for name, shape in shapes.items()}

    can_set = bias and "forget" in cell.gates
    if forget_bias is not None and not can_set:
        raise ValueError(
            "expected forget_bias only with bias=True and a gate named 'forget'; "
            f"got bias={bias} and the gates {cell.gates}"
        )
    if forget_bias is None and init == "keras" and can_set:
        forget_bias = 1.0
    if forget_bias is not None:
        # An open forget gate lets gradients travel far from the first training step on.
        forget, gates = cell.gates.index("forget"), len(cell.gates)
        value = checks.finite_numbers("forget_bias", forget_bias, np.float64, ())
        per_gate(weights["bias_ih"][:, None], gates)[forget].fill(value)
        per_gate(weights["bias_hh"][:, None], gates)[forget].fill(0)
    return weights
