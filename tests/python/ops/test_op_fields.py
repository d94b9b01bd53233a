"""The glue of the ops follows from their descriptions."""

import importlib

import numpy
import pytest

import jitney
from jitney import _native
from tools.opgen.__main__ import described_ops, generate
from tools.opgen.description import Choice, Flag, Integer, Op, Tensor

each_op = pytest.mark.parametrize("op", described_ops(), ids=lambda op: op.name)


def well_typed(argument):
    if isinstance(argument, Choice):
        return next(iter(argument.constants.names))
    return numpy.zeros(1) if isinstance(argument, Tensor) else 1


class NothingUseful:
    def __bool__(self):
        raise TypeError("read as a flag")


def test_the_generated_files_are_up_to_date():
    stale = [path.name for path, text in generate().items() if path.read_text() != text]
    assert stale == [], "run python3 -m tools.opgen"


def test_an_added_argument_must_have_a_default():
    with pytest.raises(ValueError, match="size was added, so it needs a default"):
        Op("op", "", [], number=1, added=[Integer("size", "")])


@each_op
def test_the_binding_reads_each_field_at_its_position(op):
    for position, argument in enumerate(op.all_arguments):
        given = [well_typed(a) for a in op.all_arguments]
        given[position] = NothingUseful()
        with pytest.raises((TypeError, ValueError)) as refusal:
            getattr(_native, op.name)(*given)
        if isinstance(argument, Flag):
            assert str(refusal.value) == "read as a flag"
        else:
            assert refusal.value.argument == argument.name
            assert str(refusal.value) == f"{argument.name}: {refusal.value.problem}"


@each_op
def test_the_binding_takes_exactly_the_ops_arguments(op):
    function, given = getattr(_native, op.name), [well_typed(a) for a in op.all_arguments]
    with pytest.raises(TypeError, match="too many arguments"):
        function(*given, None)
    with pytest.raises(TypeError, match="too few arguments"):
        function(*given[:-1])
    with pytest.raises(ValueError, match=f"^{op.name}: ") as refusal:  # by the library
        function(*given)
    assert refusal.value.argument == op.arguments[0].name


@each_op
def test_the_custom_op_has_the_same_fields(op):
    torch = pytest.importorskip("torch")
    importlib.import_module("jitney.torch")

    custom_op = getattr(torch.ops.jitney, op.name).default
    assert [a.name for a in custom_op._schema.arguments] == [a.name for a in op.all_arguments]
    given = [torch.zeros(1) if isinstance(a, Tensor) else well_typed(a) for a in op.arguments]
    with pytest.raises(ValueError, match=f"^{op.name}: "):
        custom_op(*given)


@each_op
def test_its_functions_are_public(op):
    assert op.python
    assert {function.name for function in op.python} <= set(jitney.__all__)


def test_docstrings_explain_the_arguments():
    assert "block_table: int32 [B, n]" in jitney.gather_index_k.__doc__
