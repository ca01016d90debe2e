"""Run a learner's code: keep what it prints, and turn an exception into its line and a hint."""

import contextlib
import io
import re
import sys
import traceback
from collections.abc import Collection, Iterator

import numpy as np

from scratchrnn.checking.diagnosis.results import Fault
from scratchrnn.checking.diagnosis.step import arrays_in

# (a pattern in "Type: message", the slip, the advice). The first that fits is given.
HINTS = [
    (
        "read-only",
        "in_place",
        "This changes, in place, an array that is still needed elsewhere. "
        "Make a new one: write `x = x + y`, not `x += y`.",
    ),
    (
        "matmul",
        "transpose",
        "In A @ B, A needs as many columns as B has rows. Is a transpose missing, or did you mean "
        "`*`? If y = W @ x, its gradient goes back to x through W.T. If an array is not (rows, "
        "batch), look where it was made: np.concatenate joins gates, not np.stack or np.hstack.",
    ),
    (
        "broadcast",
        "shape",
        "`*` and `+` go element by element, so shapes must match; `@` is the matrix product. "
        "Each sequence is a column, so a vector of weights needs [:, None].",
    ),
    (
        "'Weights' object has no attribute 'bias_hh'",
        "own_bias",
        "Only a class with `own_bias = True` gets weights.bias_hh. Otherwise from_input holds it.",
    ),
    (
        "'Weights' object has no attribute",
        None,
        "A cell gets weights.hh, and whatever its extra_weights method asks for.",
    ),
    (
        r"'State' object has no attribute|State\.__new__",
        "state_type",
        "For a state with more than h, define your own State, a NamedTuple with h first, and put "
        "`state_type = State` in the class. Then give every State(...) all its fields.",
    ),
    (
        r"'Step' object has no attribute|Step\.__new__",
        None,
        "A Step holds just the fields that its class lists, and forward has to fill them all.",
    ),
    (
        "cannot reshape|values to unpack|equal division",
        "shape",
        "from_input has one block of rows for each name in the class's `gates`, and a State one "
        "array for each field of its `state_type`. Do the counts agree?",
    ),
    (
        "NameError|UnboundLocalError",
        None,
        "Is it misspelt, not imported, or not assigned yet? backward cannot see the variables of "
        "forward: it finds them in the Step, as step.previous and so on.",
    ),
    (
        r"(forward|backward)\(\) (takes|missing)",
        None,
        "A cell has forward(self, from_input, previous, weights) and "
        "backward(self, d_next, step, weights).",
    ),
    ("ellipsis", None, "A `...` is still to be filled in."),
    (
        "SystemExit|EOFError",
        None,
        'Put code that only runs as a script under `if __name__ == "__main__":`.',
    ),
]


class Printed(io.StringIO):
    """Keeps the first lines only: a print() in `forward` runs thousands of times."""

    def write(self, text: str) -> int:
        if self.tell() < 1000:
            super().write(text[:1000])
        return len(text)

    def start(self) -> str:
        return "\n".join(self.getvalue().splitlines()[:12])


@contextlib.contextmanager
def captured() -> Iterator[Printed]:
    printed, keyboard = Printed(), sys.stdin
    sys.stdin = io.StringIO()  # input() fails at once, and does not wait unseen
    try:
        with contextlib.redirect_stdout(printed), np.errstate(all="ignore"):
            yield printed
    finally:
        sys.stdin = keyboard


def as_fault(error: BaseException, files: Collection[str], part: str) -> Fault:
    """`files` hold the learner's code. `part` is blamed if the error came from elsewhere."""
    if isinstance(error, Fault):
        return error
    text = f"{type(error).__name__}: {error}".rstrip(": ")
    slip, advice = next((hint[1:] for hint in HINTS if re.search(hint[0], text)), (None, ""))
    fault = Fault(part, text, advice, slip)
    if isinstance(error, SyntaxError) and error.filename in files:
        fault.message = f"{type(error).__name__}: {error.msg}"
        return fault.at(str(error.filename), error.lineno)

    frames = traceback.walk_tb(error.__traceback__)
    theirs = [(frame, line) for frame, line in frames if frame.f_code.co_filename in files]
    if not theirs:
        return fault
    names = [frame.f_code.co_name for frame, _ in theirs]
    methods = ("forward", "backward", "weight_gradients", "sum_over_time")
    if part != "file":
        fault.part = next((name for name in reversed(names) if name in methods), part)

    frame, line = theirs[-1]
    fault.at(frame.f_code.co_filename, line)
    if slip in ("transpose", "shape"):
        arrays = {k: v for k, v in frame.f_locals.items() if isinstance(v, np.ndarray)}
        for name, holder in frame.f_locals.items():
            arrays |= arrays_in(holder, f"{name}.")
        used = dict.fromkeys(word.removesuffix(".T") for word in re.findall(r"[\w.]+", fault.code))
        shapes = [f"{name} is {arrays[name].shape}" for name in used if name in arrays]
        fault.advice = f"Here {', '.join(shapes)}. " * bool(shapes) + advice
    return fault
