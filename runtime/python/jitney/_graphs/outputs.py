"""Finds which axes of a step's outputs hold padding."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from jitney._convert import refusal
from jitney._graphs.declarations import SEQUENCES, TOKENS, Axis, Sizes
from jitney._graphs.trees import Path, name_of

ROOT: Path = ("output",)

Shape: TypeAlias = tuple[int, ...]
Shapes: TypeAlias = Mapping[Sizes, Mapping[Path, Shape]]  # in each bucket
Cuts: TypeAlias = dict[int, Axis]  # by the number of the axis
Found: TypeAlias = dict[Sizes, dict[Path, Cuts | None]]
Declared: TypeAlias = Mapping[str, Sequence[int | Axis | None]]


class OutputAxes:
    """Cuts the axes that were declared, or else those that follow the bucket in every bucket."""

    needs_warm_up = True

    def __init__(self, declared: Declared | None = None) -> None:
        self._declared = dict(declared or {})
        for name, shape in self._declared.items():
            if not isinstance(shape, Sequence) or not all(map(_is_output_size, shape)):
                sizes = "TOKENS, SEQUENCES, a number or None for each axis"
                raise refusal(f"outputs[{name!r}]", f"expected {sizes}, got {shape!r}", TypeError)

    def expect_declared_among(self, paths: Iterable[Path]) -> None:
        names = dict.fromkeys(map(name_of, paths))
        for name in self._declared.keys() - names:
            raise refusal("outputs", f"expected names among {[*names]}, got {name!r}")

    def find(self, shapes: Shapes, capacities: set[int], has_ranks: bool) -> Found:
        """Takes the shapes of one variant's outputs, and the capacities of the ragged inputs."""
        is_ever_padded = has_ranks or [*shapes] != [Sizes(1, 1)]
        found: Found = {sizes: {} for sizes in shapes}
        for path in dict.fromkeys(path for outputs in shapes.values() for path in outputs):
            name = name_of(path)
            seen = {sizes: outputs[path] for sizes, outputs in shapes.items() if path in outputs}
            if name in self._declared:
                cuts: Cuts | None = _checked(name, self._declared[name], seen)
            else:
                cuts = _inferred(seen, capacities) if len(seen) == len(shapes) else None
            if cuts is None and is_ever_padded:
                raise refusal("outputs", _why_unknown(name, seen))
            for sizes in seen:
                found[sizes][path] = cuts
        return found


class NoAxes(OutputAxes):
    """Never cuts."""

    needs_warm_up = False

    def find(self, shapes: Shapes, capacities: set[int], has_ranks: bool) -> Found:
        return {sizes: {} for sizes in shapes}


def _is_output_size(size: object) -> bool:
    return size.varies != "ragged" if isinstance(size, Axis) else isinstance(size, int | None)


def _checked(name: str, declared: Sequence[int | Axis | None], seen: dict[Sizes, Shape]) -> Cuts:
    for sizes, shape in seen.items():
        expected = [size.length(sizes) if isinstance(size, Axis) else size for size in declared]
        pairs = zip(expected, shape, strict=False)
        if len(expected) != len(shape) or any(size not in (None, real) for size, real in pairs):
            problem = f"expected {expected} in bucket {sizes.sequences}, got {[*shape]}"
            raise refusal(name, problem)
    return {index: size for index, size in enumerate(declared) if isinstance(size, Axis)}


def _inferred(seen: dict[Sizes, Shape], capacities: set[int]) -> Cuts | None:
    ranks = {len(shape) for shape in seen.values()}
    if len(ranks) > 1 or (len(seen) == 1 and ranks != {0}):
        return None
    cuts = {}
    for index, lengths in enumerate(zip(*seen.values(), strict=True)):
        following = [axis for axis in (TOKENS, SEQUENCES) if lengths == (*map(axis.length, seen),)]
        if following:
            cuts[index] = following[0]
        elif len(set(lengths)) > 1 or lengths[0] in capacities:
            return None
    return cuts


def _why_unknown(name: str, seen: dict[Sizes, Shape]) -> str:
    examples = [f"{[*shape]} in bucket {sizes.sequences}" for sizes, shape in seen.items()][:3]
    return (
        f"cannot tell which axes of {name} hold padding, from {', '.join(examples)}. Declare its "
        f"shape, as in outputs={{{name!r}: [jitney.TOKENS, None]}}, where None is never cut"
    )
