"""A layer's trainable arrays by name, with a count of how often they have changed."""

from collections.abc import Iterator, Mapping

from numpy.typing import ArrayLike

from scratchrnn.activations import Array
from scratchrnn.layers.checks import finite_numbers


class Parameters(Mapping[str, Array]):
    """Like a dict, but assigning copies into the array that is already there.

    Layers and optimisers all hold the same arrays. If one were replaced, the others would go
    on using the old one and learning would stop without a word.
    """

    def __init__(self, arrays: dict[str, Array], parts: tuple["Parameters", ...] = ()) -> None:
        self.arrays = arrays
        self.parts = parts  # for a model: the Parameters of its layers, which own the arrays
        self.version = 0

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrays)

    def __len__(self) -> int:
        return len(self.arrays)

    def __repr__(self) -> str:
        return repr(self.arrays)

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        self.update({name: value})

    @property
    def size(self) -> int:
        """How many numbers there are in all."""
        return sum(array.size for array in self.arrays.values())

    def update(self, values: Mapping[str, ArrayLike]) -> None:
        """Copy in all of `values` or, if any is wrong, none."""
        checked = {}
        for name, value in values.items():
            if name not in self.arrays:
                raise ValueError(f"expected one of the weights {list(self)}; got {name!r}")
            checked[name] = finite_numbers(name, value, self[name].dtype, self[name].shape).copy()
        for name, array in checked.items():
            self[name][...] = array
        self.changed()

    def changed(self) -> None:
        """Note a change made in place, so that `backward` can refuse runs from before it."""
        self.version += 1
        for part in self.parts:
            part.changed()
