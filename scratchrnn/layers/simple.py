"""The small layers that go around a recurrent one. Each treats every step alike."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from scratchrnn.activations import Array, relu, relu_slope
from scratchrnn.layers import checks, initial
from scratchrnn.layers.base import Gradients, Layer, Lengths, Run, Seed
from scratchrnn.machine import one_thread_for


class Linear(Layer):
    """output = x @ weight.T + bias, along the last axis of x."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        dtype: DTypeLike = np.float32,
        seed: Seed = None,
        init: initial.Init = "pytorch",
    ) -> None:
        self.in_features = checks.count("in_features", in_features)
        self.out_features = checks.count("out_features", out_features)
        self.bias = checks.flag("bias", bias)
        dtype, rng = checks.float_type(dtype), np.random.default_rng(seed)
        arrays = {
            "weight": initial.draw("weight", (out_features, in_features), in_features, init, rng)
        }
        if bias:
            arrays["bias"] = initial.draw("bias", (out_features,), in_features, init, rng)
        super().__init__({name: array.astype(dtype) for name, array in arrays.items()})

    def forward(
        self, x: ArrayLike, state: Any = None, lengths: Lengths = None, training: bool = False
    ) -> Run:
        weight = self.params["weight"]
        x = checks.numbers("x", x, weight.dtype)
        if x.shape[-1:] != (self.in_features,):
            raise ValueError(f"expected x of shape (..., {self.in_features}); got {x.shape}")
        rows = x.copy().reshape(-1, self.in_features)  # a copy, in case the caller reuses x
        with one_thread_for(len(rows) * weight.size):
            output = rows @ weight.T
        if self.bias:
            output += self.params["bias"]
        return Run(output.reshape(*x.shape[:-1], self.out_features), rows, self.stamp())

    def backward(self, run: Run, d_output: ArrayLike, d_state: Any = None) -> Gradients:
        d_rows = self.checked_gradient(run, d_output).reshape(-1, self.out_features)
        rows, weight = run.saved, self.params["weight"]
        # output = rows @ weight.T + bias
        with one_thread_for(len(rows) * weight.size):
            d_params = {"weight": d_rows.T @ rows}
            d_x = d_rows @ weight
        if self.bias:
            d_params["bias"] = d_rows.sum(axis=0)
        return Gradients(d_x.reshape(*run.output.shape[:-1], self.in_features), d_params)


class ReLU(Layer):
    """output = max(x, 0)."""

    def __init__(self) -> None:
        super().__init__()

    def forward(
        self, x: ArrayLike, state: Any = None, lengths: Lengths = None, training: bool = False
    ) -> Run:
        output = relu(checks.floats("x", x))
        return Run(output, relu_slope(output), self.stamp())

    def backward(self, run: Run, d_output: ArrayLike, d_state: Any = None) -> Gradients:
        return Gradients(self.checked_gradient(run, d_output) * run.saved, {})


def dropout_mask(x: Array, p: float, rng: np.random.Generator) -> Array:
    """0 with probability p, else 1 / (1 - p), so that x * mask has the mean of x."""
    mask = (rng.random(x.shape, np.float32) >= p).astype(x.dtype)
    return mask / (1 - p) if p < 1 else mask


class Dropout(Layer):
    """While training, set each value to 0 with probability p and scale up the rest."""

    def __init__(self, p: float = 0.5, seed: Seed = None) -> None:
        super().__init__()
        self.p = checks.between("p", p, 0, 1)
        self.rng = np.random.default_rng(seed)

    def forward(
        self, x: ArrayLike, state: Any = None, lengths: Lengths = None, training: bool = False
    ) -> Run:
        x = checks.floats("x", x)
        mask = dropout_mask(x, self.p, self.rng) if training else 1.0
        return Run(x * mask, mask, self.stamp())

    def backward(self, run: Run, d_output: ArrayLike, d_state: Any = None) -> Gradients:
        # output = x * mask, with the very mask that forward drew
        return Gradients(self.checked_gradient(run, d_output) * run.saved, {})


class Embedding(Layer):
    """output = weight[x]: one learned vector for each index, such as each character."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        dtype: DTypeLike = np.float32,
        seed: Seed = None,
    ) -> None:
        self.num_embeddings = checks.count("num_embeddings", num_embeddings)
        self.embedding_dim = checks.count("embedding_dim", embedding_dim)
        weight = np.random.default_rng(seed).standard_normal((num_embeddings, embedding_dim))
        super().__init__({"weight": weight.astype(checks.float_type(dtype))})

    def forward(
        self, x: ArrayLike, state: Any = None, lengths: Lengths = None, training: bool = False
    ) -> Run:
        indices = checks.indices("x", x, self.num_embeddings).copy()
        return Run(self.params["weight"].take(indices, axis=0), indices, self.stamp())

    def backward(self, run: Run, d_output: ArrayLike, d_state: Any = None) -> Gradients:
        d_rows = self.checked_gradient(run, d_output)
        d_weight = np.zeros_like(self.params["weight"])
        np.add.at(d_weight, run.saved, d_rows)  # d_weight[x] += ... would count a repeat only once
        return Gradients(None, {"weight": d_weight})
