"""An op's arguments travel by position, so the binding and PyTorch's schema must follow ops.h.

test_torch_tracing.py holds the package's functions to those schemas.
"""

import re
from pathlib import Path

import numpy
import pytest

from jitney import _native

HEADER = (Path(__file__).parents[2] / "include" / "jitney" / "ops.h").read_text()
CODE = re.sub(r"/\*.*?\*/", "", HEADER, flags=re.DOTALL)
# Each op's (type, name) pairs, after struct_size.
FIELDS = {
    op: re.findall(r"(\S+) (\w+);", body)[1:]
    for op, body in re.findall(r"struct jitney_(\w+)_args \{(.*?)\}", CODE, re.DOTALL)
}
CHOICES = {"layout": "linear", "scale_format": "fp32", "rounding": "divide"}


def well_typed(op):
    return [
        numpy.zeros(1) if kind == "jitney_tensor*" else CHOICES.get(name, 1)
        for kind, name in FIELDS[op]
    ]


class NothingUseful:
    def __bool__(self):
        raise TypeError("read as a flag")


def test_every_op_was_found():
    assert list(FIELDS) == re.findall(r"jitney_status jitney_(\w+)\(", CODE) != []


@pytest.mark.parametrize("op", FIELDS)
def test_the_binding_reads_each_field_at_its_position(op):
    for position, (_, name) in enumerate(FIELDS[op]):
        arguments = well_typed(op)
        arguments[position] = NothingUseful()
        message = "^read as a flag" if name == "skip_io" else f"^{name}: expected"
        with pytest.raises((TypeError, ValueError), match=message):
            getattr(_native, op)(*arguments)


@pytest.mark.parametrize("op", FIELDS)
def test_the_binding_takes_no_more_and_no_fewer(op):
    with pytest.raises(TypeError, match="too many arguments"):
        getattr(_native, op)(*well_typed(op), None)
    with pytest.raises(TypeError, match="too few arguments"):
        getattr(_native, op)(*well_typed(op)[:-1])


@pytest.mark.parametrize("op", FIELDS)
def test_the_custom_op_has_the_same_fields(op):
    torch = pytest.importorskip("torch")
    import jitney.torch  # noqa: F401

    schema = getattr(torch.ops.jitney, op).default._schema
    assert [argument.name for argument in schema.arguments] == [name for _, name in FIELDS[op]]
