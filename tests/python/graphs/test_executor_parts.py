"""The parts of the executor that need neither a GPU nor the emulator."""

import weakref

import numpy
import pytest

import jitney

torch = pytest.importorskip("torch")

from jitney._graphs.conform import as_integers, like_copy  # noqa: E402
from jitney._graphs.trees import flatten, is_array  # noqa: E402

STATIC = torch.zeros(4, dtype=torch.int32)


@pytest.mark.parametrize("form", [list, numpy.array, torch.tensor])
def test_host_integers_that_fit_become_int32(form):
    narrow = as_integers("positions", form([-(2**31), 2**31 - 1]), STATIC)
    assert (narrow.dtype, narrow.tolist()) == (torch.int32, [-(2**31), 2**31 - 1])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, 2**31], "int32 values, got 2147483648"),
        (torch.tensor([0, -(2**31) - 1]), "int32 values, got -2147483649"),
        (numpy.array([2**31], numpy.uint32), "int32 values, got 2147483648"),
        (numpy.array([2**64 - 1], numpy.uint64), "int32 values, got 18446744073709551615"),
        ([2**70], "int32 values"),
        (["1"], "int32 values"),
        ([0.5], "integers"),
    ],
)
def test_other_host_values_are_refused(values, message):
    with pytest.raises(ValueError, match=f"positions: expected {message}"):
        as_integers("positions", values, STATIC)


def test_a_number_reaches_the_scheduler_with_the_precision_of_its_input():
    static = torch.zeros(2, dtype=torch.float64)
    assert like_copy("x", 0.1, static, ()).tolist() == [0.1, 0.1]
    with pytest.raises(ValueError, match="x: expected a tensor or numbers"):
        like_copy("x", "0.1", static, ())


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: jitney.Input(4, torch.int32, 0), TypeError, "shape: expected a list"),
        (lambda: jitney.Input([-1], torch.int32, 0), ValueError, "shape: expected at least 0"),
        (lambda: jitney.Input([jitney.TOKENS] * 2, torch.int32, 0), ValueError, "at most one axis"),
        (lambda: jitney.Input([4], torch.int32, None), ValueError, "pad: expected a number"),
        (lambda: executor({"x": torch.ones(1)}), TypeError, "x: expected an Input, got Tensor"),
        (lambda: executor([jitney.Input([], int, 0)]), TypeError, "0: expected a torch.dtype"),
        (lambda: executor(outputs={"output": 0}), TypeError, "expected TOKENS, SEQUENCES"),
        (lambda: executor(warmup_runs=0), ValueError, "warmup_runs: expected at least 1"),
        (lambda: executor(dp_size=2, capture_on_first_use=True), ValueError, "dp_size: expected 1"),
        (lambda: executor(dp_size=2).choose(1, votes=[(1, 1)] * 2), ValueError, "3 numbers"),
        (lambda: jitney.Executor(None, {}), ValueError, "max_batch or buckets"),
    ],
)
def test_a_bad_declaration_is_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


def executor(inputs=(), **options):
    return jitney.Executor(None, inputs, **{"buckets": [3, 10], **options})


def test_voting_and_choosing_need_no_gpu():
    rank = executor(dp_size=2, max_model_len=100)
    assert rank.vote(2, variant=5, longest_context=101) == (2, 5, 0)
    assert [rank.choose(2, votes=[rank.vote(2), rank.vote(n)]) for n in (0, 4, 11)] == [3, 10, None]


class Node:
    pass


def test_what_rebuilds_a_value_holds_none_of_its_tensors_and_ends_in_a_cycle():
    node, state = Node(), Node()
    node.rows, node.state, state.itself = [torch.ones(1)], state, state
    reference = weakref.ref(node.rows[0])
    leaves, nest = flatten({"twice": (node, node)}, is_array)
    assert list(leaves) == [("twice", 0, "rows", 0), ("twice", 1, "rows", 0)]
    del node, leaves
    assert reference() is None
    first, second = nest(iter("ab"))["twice"]
    assert (first.rows, second.rows, first.state) == (["a"], ["b"], state)
