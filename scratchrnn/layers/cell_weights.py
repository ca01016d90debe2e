"""The weights of one layer in one direction: between PyTorch's names and the cell's."""

import numpy as np

from scratchrnn.activations import Array
from scratchrnn.cells.base import Weights
from scratchrnn.columns import as_columns
from scratchrnn.layers import checks


def pytorch_key(name: str, layer: int, reverse: bool) -> str:
    prefix = "weight_" if name in ("ih", "hh") else ""
    return f"{prefix}{name}_l{layer}{'_reverse' if reverse else ''}"


def for_cell(arrays: dict[str, Array], own_bias: bool, batch: int) -> Weights:
    """cells/base.py says what becomes of the two biases. The other arrays pass as they are."""
    arrays = arrays.copy()
    if "bias_ih" in arrays:
        b_ih, b_hh = arrays.pop("bias_ih"), arrays.pop("bias_hh")
    else:  # the layer was made with bias=False
        b_ih = b_hh = np.zeros(len(arrays["hh"]), arrays["hh"].dtype)
    if own_bias:
        arrays["bias"], arrays["bias_hh"] = as_columns(b_ih, batch), as_columns(b_hh, batch)
    else:
        arrays["bias"] = as_columns(b_ih + b_hh, batch)
    return Weights(**arrays)


class CellWeights:
    def __init__(self, arrays: dict[str, Array], layer: int, reverse: bool) -> None:
        self.arrays = arrays  # the layer's live ones, by the cell's names: "ih", "hh", ...
        self.keys = {name: pytorch_key(name, layer, reverse) for name in arrays}

    def name_gradients(self, found: dict[str, Array], d_params: dict[str, Array]) -> None:
        """Put the gradients that the loop found into `d_params`, under PyTorch's names."""
        # b = b_ih + b_hh, so both get its gradient. A cell with its own b_hh has that in `found`.
        d_bias = found["bias"]
        found = {"bias_ih": d_bias, "bias_hh": d_bias.copy(), **found}
        for name, key in self.keys.items():
            d_params[key] = checks.weight_gradient(found, name, self.arrays[name])
