"""What jitney.Executor does with its inputs, outputs and options."""

import collections
import dataclasses
import types

import pytest

import jitney
from jitney import SEQUENCES, TOKENS, Executor, Input

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("graphs")

IDS = Input([TOKENS], torch.int64, pad=-1)


def warm(step, inputs=IDS, variants=(0,), **options):
    executor = Executor(step, inputs, **{"buckets": [2, 4, 8], **options})
    executor.warmup(variants)
    return executor


def doubled(frame):
    return frame.inputs * 2


def test_each_pad_rule_applies_on_its_axis():
    inputs = {
        "offsets": Input([SEQUENCES + 1], torch.int32, "repeat_last"),
        "positions": Input([2, TOKENS], torch.int64, -7),
        "table": Input([SEQUENCES, 3], torch.float16, -0.5),
        "rising": Input([SEQUENCES], torch.int32, jitney.count_up(10)),
        "kept": Input([SEQUENCES], torch.uint8, "keep"),
        "pages": Input([jitney.ragged(6)], torch.int8, -5),
        "scores": Input([SEQUENCES], torch.float64, float("-inf"), on_host=True),
        "flags": Input([SEQUENCES], torch.bool, True),
    }
    executor = warm(
        lambda frame: frame.real_tokens + 0, inputs, buckets=[1, 3], num_decoding_tokens=2
    )

    def stage(n, first):
        rows = list(range(first, first + n))
        values = dict.fromkeys(["rising", "kept", "pages", "scores"], rows)
        values |= {"offsets": [0, *rows], "table": [[1, 2]] * n, "flags": [False] * n}
        return executor.stage(values | {"positions": torch.arange(4 * n).view(2, -1)})

    stage(3, 71)
    frame = stage(2, 1)
    assert {name: tensor.tolist() for name, tensor in frame.inputs.items()} == {
        "offsets": [0, 1, 2, 2],
        "positions": [[0, 1, 2, 3, -7, -7], [4, 5, 6, 7, -7, -7]],
        "table": [[1, 2, -0.5], [1, 2, -0.5], [-0.5] * 3],
        "rising": [1, 2, 12],
        "kept": [1, 2, 73],
        "pages": [1, 2, -5, -5, -5, -5],
        "scores": [1, 2, float("-inf")],
        "flags": [False, False, True],
    }
    assert (frame.sequences, frame.tokens, frame.real_sequences.item()) == (3, 6, 2)
    assert frame.inputs["scores"].is_cpu
    assert executor.launch().tolist() == [4]
    with pytest.raises(jitney.Error, match="no step is staged"):
        executor.launch()


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ({"pair": ([1], [1, 2])}, ValueError, "pair.1: expected the step's 1 entries"),
        ({"pair": ([1],)}, ValueError, "pair.1: expected a tensor, got none"),
        ({"pair": ([1], [1], [1])}, ValueError, "pair.2: expected no such input"),
        ({"pear": ([1], [1])}, ValueError, "pear: expected no such input.*pair.0, pair.1"),
        ({"pair": 3}, TypeError, "pair: expected a value that holds pair.0, pair.1"),
        ({"pair": (3, 3)}, ValueError, "pair.0: expected the tokens on axis 0"),
        ({"pair": ([1], [0.5])}, ValueError, "pair.1: expected integers"),
        ({"pair": ([1], torch.ones(1).int())}, ValueError, "pair.1: expected int64"),
        ({"pair": ([1] * 9, [1] * 9)}, ValueError, "eager fallback is off: expected at most 8"),
    ],
)
def test_a_bad_input_is_named(inputs, error, message):
    executor = warm(lambda frame: sum(frame.inputs["pair"]), {"pair": (IDS, IDS)})
    with pytest.raises(error, match=message):
        executor.step(inputs)
    assert executor.step({"pair": ([1], [2])}).tolist() == [3]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        (Input([TOKENS], torch.uint8, -1), "x's pad: expected uint8 values, got -1"),
        (Input([TOKENS], torch.int32, 0.5), "x's pad: expected integers"),
        (Input([TOKENS], torch.float32, jitney.count_up(1)), "x: expected integers along one axis"),
    ],
)
def test_a_pad_that_the_dtype_cannot_hold_is_refused(declared, message):
    with pytest.raises(ValueError, match=message):
        warm(doubled, {"x": declared})


def test_the_axes_that_follow_the_bucket_are_cut_and_no_others():
    def step(frame):
        x = frame.inputs
        rows = types.SimpleNamespace(per_sequence=x[::2] + 0, fixed=torch.ones(4, 8))
        return x.repeat(4, 1), x[:, None] - x, rows, x.max()

    second, square, rows, largest = warm(step, num_decoding_tokens=2).step([1, 2, 3, 4, 5, 6])
    assert (second.shape, square.shape, rows.fixed.shape) == ((4, 6), (6, 6), (4, 8))
    assert (rows.per_sequence.tolist(), largest.item()) == ([1, 3, 5], 6)


@pytest.mark.parametrize(
    ("step", "buckets", "declared", "expected"),
    [
        (lambda x: x.repeat(4, 1), [4], [None, TOKENS], [[1, 2, 3]] * 4),
        (lambda x: x + 0, [4], [4], [1, 2, 3, -1]),
        (lambda x: torch.cat([x[:1] * 0, x]), [2, 4], [TOKENS + 1], [0, 1, 2, 3]),
        (lambda x: x.repeat(2), [2, 4], [None], [1, 2, 3, -1] * 2),
    ],
    ids=["one bucket", "fixed", "offsets", "a multiple"],
)
def test_an_output_whose_padding_is_unknown_must_be_declared(step, buckets, declared, expected):
    def named(frame):
        return {"y": step(frame.inputs)}

    with pytest.raises(ValueError, match=r"cannot tell which axes of output\.y hold padding"):
        warm(named, buckets=buckets)
    executor = warm(named, buckets=buckets, outputs={"output.y": declared})
    assert executor.step([1, 2, 3])["y"].tolist() == expected


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ({"output": [TOKENS + 1]}, r"output: expected \[9\] in bucket 8, got \[8\]"),
        ({"output": [TOKENS, None]}, "output: expected"),
        ({"logits": [TOKENS]}, r"expected names among \['output'\], got 'logits'"),
    ],
)
def test_a_wrong_declaration_of_an_output_is_refused(outputs, message):
    with pytest.raises(ValueError, match=message):
        warm(doubled, outputs=outputs)


def test_an_output_as_long_as_a_ragged_input_must_be_declared():
    inputs = IDS, Input([jitney.ragged(20)], torch.int64, 0)
    with pytest.raises(ValueError, match="cannot tell which axes of output hold padding"):
        warm(lambda frame: frame.inputs[1] * 2, inputs)


@dataclasses.dataclass
class CanBeCalled:
    rows: object

    def __call__(self):
        pass


class Mirrored(dict):
    def __init__(self, **items):
        super().__init__(items)
        self.__dict__ = self


class Dotted(dict):
    __getattr__ = dict.get


class Annotated(list):
    def __init__(self, rows):
        self.rows = rows


class Single(tuple):
    rows = property(lambda self: self[0])

    def __new__(cls, rows):
        return super().__new__(cls, [rows])


class Features(collections.UserDict):
    def __getattr__(self, name):
        try:
            return self.data[name]
        except KeyError:
            raise AttributeError(name) from None


class Listed(collections.UserList):
    rows = property(lambda self: self[0])

    def __init__(self, rows):
        super().__init__([rows])


class Chained(collections.ChainMap):
    rows = property(lambda self: self["rows"])

    def __init__(self, **items):
        super().__init__(items)


@pytest.mark.parametrize(
    "kind", [CanBeCalled, Mirrored, Dotted, Annotated, Single, Features, Listed, Chained]
)
def test_an_output_is_cut_whatever_holds_it(kind):
    output = warm(lambda frame: kind(rows=doubled(frame))).step([1, 2, 3])
    assert (type(output), output.rows.tolist()) == (kind, [2, 4, 6])


def test_the_items_of_a_user_dict_are_named_as_those_of_a_dict():
    executor = warm(
        lambda frame: Features(y=frame.inputs["batch"].x + 1),
        {"batch": Features(x=IDS)},
        outputs={"output.y": [TOKENS]},
    )
    for kind in dict, Features:
        assert executor.step({"batch": kind(x=[1, 2, 3])}).y.tolist() == [2, 3, 4]


def test_an_output_that_cannot_be_copied_is_refused():
    class Unique(types.SimpleNamespace):
        def __copy__(self):
            raise NotImplementedError

    with pytest.raises(ValueError, match="outputs: cannot copy what holds their tensors"):
        warm(lambda frame: Unique(rows=doubled(frame)))


def test_a_step_may_change_the_containers_of_its_inputs():
    def step(frame):
        frame.inputs["x"] = frame.inputs.pop("x") + 1
        return frame.inputs["x"] * 2

    assert warm(step, {"x": IDS}, warmup_runs=2).step({"x": [10, 20]}).tolist() == [22, 42]


@pytest.mark.parametrize("use", [lambda x, gain: x * gain, lambda x, gain: x * gain.item()])
def test_a_capture_may_not_read_an_input_on_the_host(use):
    inputs = {"x": IDS, "gain": Input([], torch.int64, 1, on_host=True)}
    with pytest.raises(ValueError, match="gain: expected no use in a capture"):
        warm(lambda frame: use(**frame.inputs), inputs)


def test_a_lazily_conjugated_input_keeps_its_sign():
    executor = warm(doubled, Input([TOKENS], torch.complex64, 0))
    assert executor.step(torch.tensor([1j]).conj()).tolist() == [-2j]


@pytest.mark.parametrize("pad", [-1, "repeat_last", jitney.count_up(3)])
def test_an_eager_step_pads_a_fixed_axis_as_a_graph_does(pad):
    executor = warm(doubled, Input([4], torch.int32, pad), eager_fallback=True)
    replayed = executor.step([5, 6], tokens=1).tolist()
    assert executor.step([5, 6], tokens=1, eager=True).tolist() == replayed


@pytest.mark.parametrize("on_first_use", [False, True])
@pytest.mark.parametrize(("pad", "expected"), [(-5, [-5] * 3), ("keep", [2] * 3)])
def test_an_optional_input_that_is_left_out_is_padding(on_first_use, pad, expected):
    inputs = IDS, Input([TOKENS], torch.int64, pad, optional=True)
    variants = [] if on_first_use else [0]
    executor = warm(lambda f: f.inputs[1] + 0, inputs, variants, capture_on_first_use=on_first_use)
    executor.step(([0] * 8, [2] * 8))
    assert executor.step(([0] * 3, None)).tolist() == expected


@pytest.mark.parametrize("copy", [False, True])
def test_state_comes_back_as_itself_and_an_input_is_copied(copy):
    @dataclasses.dataclass
    class Cache:
        rows: object

    cache = Cache(torch.zeros(8))
    executor = warm(lambda frame: (frame.inputs, cache.rows[: frame.tokens], cache))
    static = executor.stage([1, 2, 3]).inputs
    ids, rows, returned = executor.launch(copy=copy)
    assert (ids.data_ptr() != static.data_ptr(), len(ids)) == (copy, 3)
    assert (rows.data_ptr(), len(rows)) == (cache.rows.data_ptr(), 3)
    assert returned is cache


def test_results_are_the_callers_to_keep():
    executor = warm(lambda frame: (doubled(frame), frame.real_tokens), eager_fallback=True)
    kept = [executor.step([n] * n) for n in (3, 9, 4, 1)]
    assert [(y[0].item(), n.item()) for y, n in kept] == [(6, 3), (18, 9), (8, 4), (2, 1)]


def test_views_are_the_callers_to_change_and_last_until_the_next_step():
    executor = warm(lambda frame: {"y": doubled(frame)})
    executor.step([1, 2, 3], copy=False).pop("y").unsqueeze_(0)
    view = executor.step([1, 2, 3], copy=False)
    assert executor.step([4, 5, 6], copy=False)["y"].tolist() == view["y"].tolist() == [8, 10, 12]


@pytest.mark.parametrize("capture_on_first_use", [False, True])
def test_results_may_be_the_next_inputs(capture_on_first_use):
    executor = warm(
        lambda frame: (frame.inputs[1], frame.inputs[0]),
        (IDS, IDS),
        variants=[] if capture_on_first_use else [0],
        capture_on_first_use=capture_on_first_use,
    )
    views = executor.step(([1, 2, 3, 4, 5], [6, 7, 8, 9, 10]), copy=False)
    a, b = executor.step(views, copy=False)
    a, b = executor.step((a[2:], b[:3]))
    assert (a.tolist(), b.tolist()) == ([6, 7, 8], [3, 4, 5])


def test_each_variant_has_its_graphs_and_its_width():
    executor = warm(
        lambda frame: frame.inputs + 100 * frame.variant, variants=[0, 1], variant_tokens=[1, 3]
    )
    assert executor.step([1, 2, 3]).tolist() == [1, 2, 3]
    assert executor.step(range(18), variant=1).tolist() == list(range(100, 118))
    with pytest.raises(jitney.Error, match="variant 7 has no graphs"):
        executor.step([1], variant=7)
    executor.warmup([7])
    assert executor.step([1], variant=7).tolist() == [701]
    assert executor.statistics()["graphs"] == 9


def test_capture_on_first_use_warms_up_once_and_captures_what_is_needed():
    def hook(event, frame):
        events.append((event, frame.sequences))

    events = []
    executor = Executor(doubled, IDS, buckets=[2, 4, 8], capture_on_first_use=True, hook=hook)
    assert [executor.step(ids).tolist() for ids in ([1], [2], [1, 2, 3])] == [[2], [4], [2, 4, 6]]
    expected = [("warmup", 8), ("warmup", 4), ("warmup", 2), *(("capture", n) for n in (8, 2, 4))]
    assert events == [
        (f"{when}_{phase}", n) for phase, n in expected for when in ("before", "after")
    ]


def test_a_failed_warm_up_runs_its_hook_keeps_no_graph_and_can_be_repeated():
    def step(frame):
        output = doubled(frame)
        if failures and (frame.phase, frame.sequences) == ("capture", 4):
            raise failures.pop()
        return output

    failures, events = [KeyError("the model's own")], []
    executor = Executor(step, IDS, buckets=[2, 4, 8], hook=lambda event, _: events.append(event))
    with pytest.raises(KeyError, match="the model's own"):
        executor.warmup()
    assert (events[-1], executor.statistics()["graphs"]) == ("after_capture", 0)
    with pytest.raises(jitney.Error, match="call warmup"):
        executor.step([1])
    executor.warmup()
    assert executor.step([1]).tolist() == [2]


def test_an_eager_step_gets_its_own_sizes():
    def step(frame):
        frames.append(frame)
        return frame.inputs["ids"] * 2

    frames = []
    lengths = Input([SEQUENCES], torch.int32, 0, optional=True)
    executor = warm(step, {"ids": IDS, "lengths": lengths}, eager_fallback=True, max_model_len=50)
    for inputs, options, sequences in [
        ({"ids": range(9)}, {}, 9),
        ({"ids": range(5), "lengths": [2, 3]}, {"eager": True}, 2),
        ({"ids": range(3)}, {"longest_context": 51}, 3),
    ]:
        assert executor.step(inputs, **options).tolist() == [2 * i for i in inputs["ids"]]
        assert (frames[-1].phase, frames[-1].real_sequences.item()) == ("eager", sequences)
    assert frames[-1].inputs["lengths"] is None
    assert executor.stage({"ids": range(9)}).phase == "eager"
    assert len(executor.launch()) == 9
    fallbacks = executor.statistics()["fallbacks"]
    assert (fallbacks["over_capacity"], fallbacks["not_replayable"]) == (2, 2)


def test_ranks_follow_the_votes():
    def step(frame):
        seen[frame.phase] = frame.votes
        return doubled(frame)

    seen = {}
    executor = warm(step, variants=[0, 1], dp_size=2, dp_rank=1, eager_fallback=True)
    assert seen["capture"] == [(2, 1, 1)] * 2
    votes = [executor.vote(7, variant=1), executor.vote(2, variant=1)]
    assert executor.stage([1, 2], variant=1, votes=votes).inputs.tolist() == [1, 2] + [-1] * 6
    assert executor.launch().tolist() == [2, 4]

    idle = executor.stage(votes=torch.tensor([executor.vote(3, variant=1), executor.vote(0)]))
    assert (idle.variant, idle.inputs.tolist(), executor.launch().tolist()) == (1, [-1] * 4, [])
    votes = [executor.vote(3, eager=True), executor.vote(0)]
    assert (executor.step(votes=votes).tolist(), seen["eager"]) == ([], votes)


@pytest.mark.gpu
def test_executors_that_share_inputs_use_one_buffer():
    first, second = (warm(doubled, share_inputs=True) for _ in range(2))
    assert first.stage([1]).inputs.data_ptr() == second.stage([2]).inputs.data_ptr()
    assert second.launch().tolist() == [4]
    with pytest.raises(jitney.Error, match="another executor has written"):
        first.launch()
    first.close()
    assert second.step([3]).tolist() == [6]


@pytest.mark.gpu
def test_a_capture_stream_is_used():
    streams, own = set(), torch.cuda.Stream()
    warm(
        lambda frame: streams.add(torch.cuda.current_stream()) or doubled(frame), capture_stream=own
    )
    assert streams == {own}
