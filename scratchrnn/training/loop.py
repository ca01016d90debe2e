"""`fit`: forward, loss, backward and step, over shuffled batches."""

import math
import sys
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from scratchrnn.activations import Array
from scratchrnn.layers import Layer, checks
from scratchrnn.layers.base import Lengths, Seed
from scratchrnn.machine import one_thread
from scratchrnn.training.losses import Loss, mse
from scratchrnn.training.optimizers import Adam, DivergedError, Optimizer, clip_by_norm
from scratchrnn.training.samples import Samples


@dataclass
class History:
    """One loss per epoch. The training loss is a mean over batches, taken while learning."""

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    best_epoch: int | None = None  # the index of the lowest validation loss
    stopped_early: bool = False


@one_thread()
def fit(
    model: Layer,
    x: ArrayLike,
    y: ArrayLike,
    *,
    loss: Loss = mse,
    optimizer: Optimizer | None = None,
    epochs: int = 10,
    batch_size: int = 32,
    batches_per_epoch: int | None = None,
    lengths: Lengths = None,
    validation: tuple[Any, ...] | None = None,
    patience: int | None = None,
    clip: float | None = None,
    shuffle: bool = True,
    seed: Seed = None,
    progress: bool = True,
) -> History:
    """Train `model` in place, on samples along axis 0 of x and y.

    optimizer           Adam at 0.001 if not given
    batches_per_epoch   end each epoch after this many batches, to validate more often
    lengths             of padded sequences; padding counts for nothing in the loss
    validation          (x, y) or (x, y, lengths), scored after each epoch
    patience            stop after this many epochs with no better validation loss; however
                        training ends, go back to the weights of the best epoch
    clip                the largest norm allowed to the gradients
    progress            show a bar on standard error, if that is a terminal
    """
    optimizer = optimizer or Adam(model)
    _check_arguments(model, loss, optimizer, validation, patience)
    samples = Samples(model, x, y, lengths)
    held_out = None if validation is None else Samples(model, *validation)
    batch_size = checks.count("batch_size", batch_size)
    per_epoch = len(samples)
    if batches_per_epoch is not None:
        per_epoch = min(
            per_epoch, checks.count("batches_per_epoch", batches_per_epoch) * batch_size
        )
    rng = np.random.default_rng(seed)
    history, best_weights = History(), None

    bar: Any = range(checks.count("epochs", epochs))
    if progress := progress and sys.stderr.isatty():
        from tqdm import tqdm

        bar = tqdm(bar, unit="epoch", leave=False, ascii=True)

    try:
        for epoch in bar:
            if shuffle:
                order = rng.choice(len(samples), per_epoch, replace=False)
            else:
                order = (np.arange(per_epoch) + epoch * per_epoch) % len(samples)
            batches = (order[i : i + batch_size] for i in range(0, per_epoch, batch_size))
            history.loss.append(_train(model, samples, batches, loss, optimizer, clip))
            if progress:
                bar.set_postfix(loss=history.loss[-1], refresh=False)
            if held_out is None:
                continue

            score = _validate(model, held_out, loss)
            history.validation_loss.append(score)
            if history.best_epoch is None or score < history.validation_loss[history.best_epoch]:
                history.best_epoch = epoch
                best_weights = model.state_dict() if patience else None
            elif patience and epoch - history.best_epoch >= patience:
                history.stopped_early = True
                break
    finally:
        if progress:
            bar.close()
        if best_weights is not None:
            model.load_state_dict(best_weights)
    return history


@np.errstate(over="ignore", invalid="ignore")  # DivergedError says it better
def _train(
    model: Layer,
    samples: Samples,
    batches: Any,
    loss: Loss,
    optimizer: Optimizer,
    clip: float | None,
) -> float:
    """One epoch. Returns its mean loss."""

    # A function, so that one step's record is freed before the next is made, in the same memory.
    def step(x: Array, y: Any, lengths: Lengths) -> float:
        run = model.forward(x, lengths=lengths, training=True)
        value, d_output = _without_padding(loss, run.output, y, lengths)
        if not math.isfinite(value):
            raise DivergedError("The loss")
        grads = model.backward(run, d_output)
        optimizer.step(grads if clip is None else clip_by_norm(grads, clip))
        return value

    total, seen = 0.0, 0
    for batch in batches:
        total += step(*samples[batch]) * len(batch)
        seen += len(batch)
    return total / seen


@np.errstate(over="ignore", invalid="ignore")
def _validate(model: Layer, samples: Samples, loss: Loss) -> float:
    output, _ = model.infer(samples.x, lengths=samples.lengths)
    value, _ = _without_padding(loss, output, samples.y, samples.lengths)
    if not math.isfinite(value):
        raise DivergedError("The validation loss")
    return value


def _without_padding(loss: Loss, output: Array, y: Any, lengths: Lengths) -> tuple[float, Array]:
    """The loss over the real steps, where there is an output for every step."""
    if lengths is None or output.ndim < 3:
        return loss(output, y)
    if y.shape[:2] != output.shape[:2]:
        raise ValueError(f"expected a target for each step, {output.shape[:2]}; got {y.shape}")
    real = ~checks.padding(lengths, *output.shape[:2])
    d_output = np.zeros_like(output)
    value, d_output[real] = loss(output[real], y[real])
    return value, d_output


def _check_arguments(
    model: Layer, loss: Loss, optimizer: Optimizer, validation: Any, patience: Any
) -> None:
    if not callable(loss):
        raise TypeError(f"expected a function, as in loss=scratchrnn.mse; got {loss!r}")
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"expected an optimiser, as in optimizer=Adam(model); got {optimizer!r}")
    if not getattr(model, "batch_first", True):
        raise ValueError("expected batch_first=True, since fit takes samples along axis 0")
    if optimizer.params is not model.params:
        raise ValueError("expected an optimizer made for this model; got another model's")
    if validation is not None and not (
        isinstance(validation, tuple | list) and len(validation) in (2, 3)
    ):
        raise ValueError(
            f"expected validation=(x, y) or (x, y, lengths); got {checks.describe(validation)}"
        )
    if patience is not None:
        checks.count("patience", patience)
        if validation is None:
            raise ValueError("expected validation=(x, y) along with patience; got none")
