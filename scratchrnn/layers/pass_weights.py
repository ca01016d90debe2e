"""The weights of one layer in one direction: between PyTorch's names and the cell's."""

import numpy as np

from scratchrnn.activations import Array
from scratchrnn.cells.base import Weights
from scratchrnn.columns import as_columns
from scratchrnn.layers import checks


def pytorch_key(name: str, layer: int, reverse: bool) -> str:
    prefix = "weight_" if name in ("ih", "hh") else ""
    return f"{prefix}{name}_l{layer}{'_reverse' if reverse else ''}"


class PassWeights:
    """Holds the layer's live arrays. cells/base.py says what becomes of the two biases."""

    def __init__(self, keys: dict[str, str], arrays: dict[str, Array]) -> None:
        self.named = [(name, key, arrays[key]) for name, key in keys.items()]
        self.others = {name: array for name, _, array in self.named}
        self.biases = [self.others.pop(name) for name in ("bias_ih", "bias_hh") if name in keys]

    def for_cell(self, own_bias: bool, batch: int) -> Weights:
        weights = Weights(**self.others)
        b_ih, b_hh = self.biases or np.zeros((2, len(weights.hh)), weights.hh.dtype)
        if own_bias:
            weights.bias, weights.bias_hh = as_columns(b_ih, batch), as_columns(b_hh, batch)
        else:
            weights.bias = as_columns(b_ih + b_hh, batch)
        return weights

    def name_gradients(self, found: dict[str, Array], d_params: dict[str, Array]) -> None:
        """Put the gradients that the loop found into `d_params`, under PyTorch's names."""
        d_bias = found["bias"]  # b = b_ih + b_hh, unless the cell has its own bias
        found = {"bias_ih": d_bias, "bias_hh": d_bias.copy(), **found}
        for name, key, weight in self.named:
            d_params[key] = checks.weight_gradient(found, name, weight)
