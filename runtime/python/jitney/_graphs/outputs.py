"""Finds which axes of a step's outputs hold padding, and cuts it off."""

import functools
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from jitney._convert import refusal
from jitney._graphs.declarations import SEQUENCES, TOKENS, Axis, Key, Sizes
from jitney._graphs.trees import Build, Path, name_of

ROOT: Path = ("output",)

Shape: TypeAlias = tuple[int, ...]
Shapes: TypeAlias = Mapping[Sizes, Mapping[Path, Shape]]  # in each bucket
Cuts: TypeAlias = dict[int, Axis]  # by the number of the axis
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

    def find(self, shapes: Shapes, capacities: set[int]) -> dict[Sizes, dict[Path, Cuts]]:
        """Takes the shapes of one variant's outputs, and the capacities of the ragged inputs."""
        found: dict[Sizes, dict[Path, Cuts]] = {sizes: {} for sizes in shapes}
        for path in dict.fromkeys(path for outputs in shapes.values() for path in outputs):
            name = name_of(path)
            seen = {sizes: outputs[path] for sizes, outputs in shapes.items() if path in outputs}
            if name in self._declared:
                cuts: Cuts | None = _checked(name, self._declared[name], seen)
            else:
                cuts = _inferred(seen, capacities) if len(seen) == len(shapes) else None
            if cuts is None:
                self._report_unknown(name, seen)
            for sizes, shape in seen.items():
                found[sizes][path] = _by_first_axis(shape, sizes) if cuts is None else cuts
        return found

    def report(self, problem: str) -> None:
        raise refusal("outputs", problem)

    def _report_unknown(self, name: str, seen: dict[Sizes, Shape]) -> None:
        self.report(_why_unknown(name, seen))


class GuessedAxes(OutputAxes):
    """Where it cannot know, it cuts a first axis that is as long as the bucket."""

    def report(self, problem: str) -> None:
        warnings.warn(problem, stacklevel=2)

    def _report_unknown(self, name: str, seen: dict[Sizes, Shape]) -> None:
        if [*seen] != [Sizes(1, 1)]:  # in which no step that has tokens is padded
            guess = "Until then, its first axis is cut wherever that is as long as the bucket."
            self.report(f"{_why_unknown(name, seen)}. {guess}")


class NoAxes(OutputAxes):
    """Never cuts."""

    needs_warm_up = False

    def find(self, shapes: Shapes, capacities: set[int]) -> dict[Sizes, dict[Path, Cuts]]:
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


def _by_first_axis(shape: Shape, sizes: Sizes) -> Cuts:
    axis = {sizes.sequences: SEQUENCES, sizes.tokens: TOKENS}.get(shape[0]) if shape else None
    return {0: axis} if axis else {}


def _why_unknown(name: str, seen: dict[Sizes, Shape]) -> str:
    examples = [f"{[*shape]} in bucket {sizes.sequences}" for sizes, shape in seen.items()][:3]
    return (
        f"cannot tell which axes of {name} hold padding, from {', '.join(examples)}. Declare its "
        f"shape, as in outputs={{{name!r}: [jitney.TOKENS, None]}}, where None is never cut"
    )


class BucketOutput(NamedTuple):
    """What a bucket's graph writes: the tensors that a step hands out anew, and what holds them."""

    sizes: Sizes
    tensors: list[Any]
    cuts: list[Cuts]
    nest: Build


class Results(dict[Key, Callable[[], Any]]):
    """Maps a step's variant, bucket and tokens to a function that gives its outputs.

    Slicing is slow, so it is done once for each key. Each step still gets views and containers of
    its own, as the caller may change them.
    """

    def __init__(self) -> None:
        super().__init__()
        self.of_bucket: dict[tuple[int, int], BucketOutput] = {}

    def __missing__(self, key: Key) -> Callable[[], Any]:
        variant, bucket, tokens = key
        sizes, tensors, cuts, nest = self.of_bucket[variant, bucket]
        real = Sizes(tokens * sizes.sequences // sizes.tokens, tokens)
        views = [_renewer(_cut(*pair, real)) for pair in zip(tensors, cuts, strict=True)]
        self[key] = views[0] if nest is next else lambda: nest(view() for view in views)
        return self[key]


def _cut(tensor: Any, cuts: Cuts, real: Sizes) -> Any:
    ends = (cuts[axis].length(real) if axis in cuts else None for axis in range(tensor.ndim))
    return tensor[tuple(map(slice, ends))] if cuts else tensor


def _renewer(tensor: Any) -> Callable[[], Any]:
    return getattr(tensor, "detach", None) or functools.partial(tensor.__getitem__, ...)
