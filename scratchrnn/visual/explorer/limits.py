"""How much fits on a page that is quick to make and to open."""

import numpy as np

from scratchrnn.instruments.selection import Selection, chosen
from scratchrnn.visual.explorer.subject import Subject

MOST_STEPS = 1000
MOST_UNITS = 16  # shown by default; fewer on a long sequence
MOST_UNIT_STEPS = 4000  # steps * layers * directions * units: about 10 MB of page for an LSTM
MOST_WORK_WITH_HOLDS, MOST_WORK = 1e9, 1e10


def work(subject: Subject) -> int:
    """The whole model runs again for each layer and direction. Short runs still have a price."""
    return subject.model.params.size * len(subject.passes) * max(len(subject.x), 50)


def units_to_show(subject: Subject, units: Selection) -> list[int]:
    """Which units to show, once we know that they would fit on a page."""
    steps, passes = len(subject.x), len(subject.passes)
    longest = min(MOST_STEPS, MOST_UNIT_STEPS // passes)
    if steps > longest:
        raise ValueError(
            f"{steps} steps are too many to show: for this model the limit is {longest}. "
            f"Explore a part of the sequence, such as x[-{min(longest, 100)}:]"
        )
    if work(subject) > MOST_WORK:
        raise ValueError(
            "this model is too large to show: its weights, times its layers and directions, times "
            f"the steps, come to {work(subject):.1e}, and the limit is {MOST_WORK:.0e}. "
            "Explore one layer of it, or a shorter sequence"
        )
    sizes = [subject.recurrent(where).hidden_size for where in subject.passes]
    room = MOST_UNIT_STEPS // (steps * passes)
    if units is None:
        return list(range(min(MOST_UNITS, room)))
    shown: list[int] = np.unique(chosen("units", units, max(sizes))).tolist()
    if not shown or shown[0] >= min(sizes):
        raise ValueError(f"expected at least one unit below {min(sizes)}, so every layer has one")
    if len(shown) > room:
        raise ValueError(
            f"{len(shown)} units are too many to show: for this model and sequence the limit is "
            f"{room}. Choose fewer, or explore a shorter sequence"
        )
    return shown
