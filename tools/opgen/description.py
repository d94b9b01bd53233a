"""The words in which kernels/<op>/description.py describes an op."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum

INDEX = "int32 int64"
ANY = ""


class Access(Enum):
    IN = "in"  # Python passes a dense copy if the kernel cannot take its strides
    IN_PLACE = "in place"  # too large to copy, or rewritten between a graph's replays
    ADDRESSES = "addresses"  # read, but stands for the memory that it points at, which is written
    OUT = "out"
    IN_OUT = "in and out"


@dataclass(frozen=True)
class Tensor:
    name: str
    dtypes: str  # separated by spaces
    shape: str
    doc: str = ""
    _: KW_ONLY
    access: Access = Access.IN
    optional: bool = False
    pinned: bool = False  # in pinned host memory; any other tensor is on the call's GPU

    @property
    def written(self) -> bool:
        return self.access in (Access.OUT, Access.IN_OUT)


@dataclass(frozen=True)
class Integer:
    name: str
    doc: str
    _: KW_ONLY
    # What 0 in C and None in Python stand for: a value, or words for one that the op works out.
    default: int | str | None = None
    bits: int = 64


@dataclass(frozen=True)
class Constants:
    """The C constants JITNEY_<prefix>_<NAME>, counting from 0, with a comment each."""

    prefix: str
    doc: str
    names: dict[str, str]


@dataclass(frozen=True)
class Choice:
    """One of the constants in C, and its name in Python. The first is the default."""

    name: str
    constants: Constants
    doc: str = ""
    _: KW_ONLY
    bits: int = 32


@dataclass(frozen=True)
class Flag:
    name: str
    doc: str
    _: KW_ONLY
    bits: int = 32


@dataclass(frozen=True)
class Real:
    name: str
    doc: str
    bits = 64


Argument = Tensor | Integer | Choice | Flag | Real


@dataclass(frozen=True)
class Function:
    """A public Python function that runs the op.

    Its parameters are the op's arguments, with their defaults. Spaces separate names.
    """

    name: str
    positional: str = ""  # in order. The other parameters are keywords only
    _: KW_ONLY
    doc: str = ""  # by default the op's summary
    # Parameters that the op lacks, or that replace its arguments of the same name.
    own: Sequence[Argument] = ()
    no_default: str = ""  # parameters that must be given, if only as None
    # The op's arguments that are no parameters: they keep their defaults, or get an expression.
    without: str = ""
    passes: Mapping[str, str] = field(default_factory=dict)
    guard: tuple[str, str] | None = None  # a condition, and the statement that then ends the call


@dataclass(frozen=True)
class Op:
    name: str
    summary: str
    # As the op was first released. Their order is the ABI, so they never change.
    arguments: Sequence[Argument]
    _: KW_ONLY
    number: int  # its place in the headers and in `jitney ops`
    # Its exact rules, wrapped at 96 columns, for the C header and the first function's docstring.
    details: str = ""
    # Those of later releases, in order. A C struct of an earlier release ends before them.
    added: Sequence[Argument] = ()
    constants: Sequence[Constants] = ()  # that no Choice mentions
    python: Sequence[Function] = ()

    def __post_init__(self) -> None:
        for argument in self.added:
            if is_required(argument):
                raise ValueError(f"{self.name}: {argument.name} was added, so it needs a default")

    @property
    def all_arguments(self) -> list[Argument]:
        return [*self.arguments, *self.added]

    @property
    def type_name(self) -> str:
        return self.name.title().replace("_", "")

    @property
    def first_struct_size(self) -> int:
        return 8 + sum(8 if isinstance(a, Tensor) else a.bits // 8 for a in self.arguments)


def is_required(argument: Argument) -> bool:
    if isinstance(argument, Tensor):
        return not argument.optional
    return argument.default is None if isinstance(argument, Integer) else isinstance(argument, Real)


def explain(argument: Argument) -> str:
    """What the C header and the Python docstrings say of an argument."""
    match argument:
        case Tensor():
            dtypes = "index" if argument.dtypes == INDEX else either(argument.dtypes.split())
            notes = ["optional"] * argument.optional + [argument.access.value] * argument.written
            form = f"{dtypes or 'any dtype'} {argument.shape}".strip()
            form += ", in pinned host memory" * argument.pinned
            parts = [f"{', '.join(notes)}: {form}" if notes else form, argument.doc]
        case Integer(default=None) | Flag() | Choice() | Real():
            parts = [argument.doc]
        case Integer():
            parts = [argument.doc, f"default {argument.default}"]
    return "; ".join(filter(None, parts))


def either(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
