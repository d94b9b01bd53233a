"""What describes an executor: its inputs, their axes and pad rules, and the frame of a step."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from jitney import _native
from jitney._convert import from_json, integer, refusal

Vote: TypeAlias = tuple[int, int, int]  # tokens, variant, and whether the rank can replay
Batch: TypeAlias = tuple[int, int, bool, int, Any]  # tokens, variant, eager, longest_context, votes
Key: TypeAlias = tuple[int, int, int]  # the chosen variant and bucket, and the step's tokens


class Sizes(NamedTuple):
    sequences: int
    tokens: int


@dataclasses.dataclass(frozen=True)
class Axis:
    """An axis whose size changes from step to step."""

    varies: Literal["sequences", "tokens", "ragged"]
    size: int = 0  # the entries beyond the count, or a ragged axis's capacity

    def __add__(self, extra: int) -> "Axis":
        return Axis(self.varies, self.size + integer("an axis's extra entries", extra, 0))

    def length(self, sizes: Sizes) -> int:
        return self.size + (0 if self.varies == "ragged" else getattr(sizes, self.varies))


SEQUENCES = Axis("sequences")
TOKENS = Axis("tokens")


def ragged(capacity: int) -> Axis:
    """An input's axis of any length up to `capacity`, less one entry for each padded token."""
    return Axis("ragged", integer("capacity", capacity, 0))


class CountUp(NamedTuple):
    step: int


def count_up(step: int) -> CountUp:
    """The pad rule by which each entry is the one before plus `step`."""
    return CountUp(integer("step", step))


@dataclasses.dataclass(frozen=True)
class Input:
    """Declares one tensor that an `Executor`'s steps bring.

    Attributes:
        shape: numbers, and at most one of `TOKENS`, `SEQUENCES`, `TOKENS + 1` and the like, or
            `ragged(capacity)`. Where it is a number, a step may bring less.
        dtype: PyTorch's.
        pad: what fills the rest of the static buffer: a number, "repeat_last", `count_up(step)`
            or "keep". Only you know which value is harmless, so there is no default.
        optional: a step may leave it out, and a graph then sees only padding, an eager step None.
        on_host: the static buffer is host memory, to plan from after `stage`, or in the hook. A
            step function that uses it during a capture is refused.
    """

    shape: Sequence[int | Axis]
    dtype: Any
    pad: float | Literal["repeat_last", "keep"] | CountUp
    _: dataclasses.KW_ONLY
    optional: bool = False
    on_host: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.shape, Sequence):
            raise refusal("shape", f"expected a list of sizes, got {self.shape!r}", TypeError)
        shape = [
            size if isinstance(size, Axis) else integer("shape", size, 0) for size in self.shape
        ]
        if (count := sum(isinstance(size, Axis) for size in shape)) > 1:
            raise refusal("shape", f"expected at most one axis that varies, got {count}")
        object.__setattr__(self, "shape", tuple(shape))
        if not isinstance(self.pad, int | float | CountUp) and self.pad not in _NAMED_PAD_RULES:
            rules = "a number, 'repeat_last', count_up(step) or 'keep'"
            raise refusal("pad", f"expected {rules}, got {self.pad!r}")


_NAMED_PAD_RULES = "repeat_last", "keep"


@dataclasses.dataclass(frozen=True)
class Frame:
    """What an `Executor` gives its step function and its hook.

    Attributes:
        inputs: the padded tensors, nested as they were declared.
        phase: "warmup", "capture", "eager", or from `stage` also "replay".
        variant: the step's.
        sequences, tokens: with the padding.
        real_sequences, real_tokens: int32 [1] on the GPU, the counts before padding. Their memory
            is the executor's, until `close`. Eager steps set them too. If no input has an axis of
            sequences, the first counts the tokens in a prefill, and where those are no multiple of
            `num_decoding_tokens`.
        votes: each data-parallel rank's, with a bucket's tokens in a bucket. Empty with one rank.
    """

    inputs: Any
    phase: str
    variant: int
    sequences: int
    tokens: int
    real_sequences: Any
    real_tokens: Any
    votes: Sequence[Vote]


class Policy(NamedTuple):
    """The options that choose a step's bucket, in the order in which the binding reads them."""

    buckets: Sequence[int]
    variant_tokens: Sequence[int] = ()
    max_batch: int | None = None
    max_model_len: int | None = None
    dp_size: int = 1
    dp_rank: int = 0
    decode_batch_size_limit: int | None = None
    num_decoding_tokens: int = 1
    eager_fallback: bool = False

    def width_of(self, variant: int) -> int:
        """The tokens of each sequence."""
        has_its_own = 0 <= variant < len(self.variant_tokens)
        return self.variant_tokens[variant] if has_its_own else self.num_decoding_tokens

    def widest(self, bucket: int) -> Sizes:
        """That bucket in the variant with the most tokens."""
        return Sizes(bucket, bucket * max([self.num_decoding_tokens, *self.variant_tokens]))


def checked_generators(generators: Iterable[Any]) -> list[Any]:
    listed = list(generators)
    for generator in listed:
        if getattr(getattr(generator, "device", None), "type", None) != "cuda":
            raise refusal("generators", f"expected generators on the GPU, got {generator!r}")
    return listed


def chooser_and_ladder(policy: Policy) -> tuple[object, list[int]]:
    """Checks the options, and makes a native executor that votes and chooses with no GPU."""
    chooser = _native.executor_create(policy)
    buckets = from_json(_native.executor_statistics(chooser))["buckets"]
    return chooser, [bucket["size"] for bucket in buckets]
