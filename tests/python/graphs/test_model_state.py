"""A warm-up leaves the model as it was, and a graph that no longer matches the model is refused."""

import itertools
import random
import threading
from random import random as imported_by_name
from types import SimpleNamespace

import numpy
import pytest

import jitney

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("graphs")

IDS = jitney.Input([jitney.TOKENS], torch.int64, pad=0)


def warm(step, **options):
    executor = jitney.Executor(lambda f: step(f.inputs), IDS, **{"buckets": [2, 4], **options})
    executor.warmup([] if options.get("capture_on_first_use") else [0])
    return executor


ADVANCES = {
    "in place": lambda length: length.add_(1),
    "a view": lambda length: length[0].add_(1),
    "out": lambda length: torch.add(length, 1, out=length),
    "a list": lambda length: torch._foreach_add_([length], 1),
    "twice": lambda length: length.add_(3).sub_(2),
}


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("how", ADVANCES)
def test_what_every_run_writes_is_restored(how, mode):
    def step(ids):
        ADVANCES[how](length)
        return ids + length

    with mode():
        length = torch.tensor([16])
        executor = warm(step)
    assert [executor.step([0]).item() for _ in range(2)] == [17, 18]


@pytest.mark.parametrize("options", [{"warmup_runs": 3}, {"capture_on_first_use": True}])
def test_it_is_restored_however_the_warm_up_runs(options):
    length = torch.tensor(16)
    executor = warm(lambda ids: ids + length.add_(1), **options)
    assert [executor.step([0] * n)[0].item() for n in (3, 1)] == [17, 18]


def test_set_up_stays_done_and_state_that_it_made_starts_afresh():
    def step(ids):
        if not made:
            made.append(torch.zeros(()).fill_(50))
            length.fill_(100)
        if len(ids) not in planned:
            planned.add(len(ids))
            plans[len(ids)] = 1000
        return ids + made[0].add_(1) + length.add_(1) + plans[len(ids)]

    made, planned, length, plans = [], set(), torch.tensor(0), torch.zeros(5)
    assert warm(step).step([0]).item() == 1152


def test_a_hook_has_the_last_word():
    def hook(event, _):
        length.fill_(0 if event.startswith("before") else 16)

    length = torch.tensor(5)
    assert warm(lambda ids: ids + length.add_(1), hook=hook).step([0]).item() == 17


def test_running_statistics_are_restored():
    norm = torch.nn.BatchNorm1d(1)
    warm(lambda ids: norm(ids[:, None] + 1.0))
    assert (norm.running_mean.item(), norm.num_batches_tracked.item()) == (0, 0)


def test_what_another_thread_writes_stays():
    def step(ids):
        thread = threading.Thread(target=counts.add_, args=[1])
        thread.start()
        thread.join()
        runs.append(None)
        return ids + 0

    counts, runs = torch.tensor(0, device="cpu"), []
    warm(step)
    assert counts == len(runs)


@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.gpu)])
def test_a_compiled_step_is_compiled_once_restored_and_watched(backend):
    torch.compiler.reset()
    state = {"length": torch.tensor(16), "gain": torch.tensor(2)}
    step = torch.compile(
        lambda ids: ids + state["length"].add_(1) * state["gain"],
        backend=backend,
        fullgraph=True,
    )
    with torch._dynamo.config.patch(error_on_recompile=True):
        executor = warm(step, buckets=[1])
    assert executor.step([0]).item() == 34
    state["gain"] = torch.tensor(3)
    with pytest.raises(jitney.Error, match="freed or assigned anew"):
        executor.step([0])


@pytest.mark.gpu
@pytest.mark.parametrize("ranks", [1, 2])
def test_what_a_kernel_of_your_own_writes_is_restored_on_a_lone_rank(ranks, monkeypatch):
    monkeypatch.setattr("torch.distributed.is_initialized", lambda: True)
    monkeypatch.setattr("torch.distributed.get_world_size", lambda: ranks)
    kernel = jitney.Kernel("__global__ void advance(int* length) { ++*length; }", "advance")
    length = torch.tensor([16], dtype=torch.int32)
    executor = warm(lambda ids: kernel.launch(length, grid=1, block=1) or ids + length)
    assert (executor.step([0]).item() == 17) == (ranks == 1)


REPLACEMENTS = {
    "loaded": lambda model: model.load_state_dict({"0.weight": torch.ones(8, 4)}, assign=True),
    "set": lambda model: setattr(model[0], "weight", torch.nn.Parameter(torch.ones(8, 4))),
    "a layer": lambda model: model.__setitem__(0, torch.nn.Embedding(8, 4)),
    "cast": lambda model: model.double(),
    "data": lambda model: setattr(model[0].weight, "data", torch.ones(8, 4)),
}


@pytest.mark.parametrize(
    ("how", "is_kept"),
    [*itertools.product(REPLACEMENTS, [False]), ("loaded", True), ("set", True), ("a layer", True)],
)
def test_weights_that_were_assigned_anew_are_refused_until_the_next_warm_up(how, is_kept):
    model = torch.nn.Sequential(torch.nn.Embedding(8, 4))
    executor = warm(model)
    _backup = is_kept and model.state_dict()
    executor.stage([1])
    REPLACEMENTS[how](model)
    for call in executor.launch, lambda: executor.step([1]), executor.warmup:
        with pytest.raises(jitney.Error, match="assigned anew"):
            call()
    executor.close()
    executor.warmup()
    assert torch.equal(executor.step([1])[0], model[0].weight[1])


def test_weights_may_be_updated_in_place_or_put_back():
    model = torch.nn.Embedding(8, 4)
    executor, weight = warm(model), model.weight
    model.weight = torch.nn.Parameter(torch.zeros(8, 4))
    model.weight = weight
    model.load_state_dict({"weight": torch.ones(8, 4)})
    assert executor.step([1]).tolist() == [[1] * 4]


def test_a_workspace_that_a_later_warm_up_resizes_is_refused():
    def step(frame):
        return frame.inputs + workspace.resize_(1 << 16 * frame.variant).fill_(1)[0]

    workspace = torch.zeros(1, dtype=torch.int64)
    executor = jitney.Executor(step, IDS, buckets=[2, 4])
    executor.warmup([0])
    for call in lambda: executor.warmup([1]), lambda: executor.step([1]):
        with pytest.raises(jitney.Error, match="was resized"):
            call()


@pytest.mark.gpu
def test_a_step_may_not_advance_pinned_state_on_the_host():
    length = torch.tensor([16], device="cpu").pin_memory()
    with pytest.raises(jitney.Error, match=r"the step changes .* on the host"):
        warm(lambda ids: ids + length.add_(1).to("cuda", non_blocking=True))


def test_state_that_the_step_assigns_anew_is_refused():
    def step(ids):
        state[0] = state[0] + 1
        return ids + state[0]

    state = [torch.tensor(16)]
    with pytest.raises(jitney.Error, match=r"int64 \[\] that the graphs use was freed"):
        warm(step)


@pytest.mark.gpu
def test_a_tensor_on_the_host_may_not_change():
    gain = torch.tensor(2, device="cpu")
    executor = warm(lambda ids: ids * gain)
    assert [executor.step([n]).item() for n in (1, 2)] == [2, 4]
    gain.fill_(3)
    with pytest.raises(jitney.Error, match="on the host has changed"):
        executor.step([1])
    with pytest.raises(jitney.Error, match=r"the step changes .* on the host"):
        warm(lambda ids: ids * gain.add_(1))


OWN_GENERATOR = numpy.random.default_rng(0)
HOLDERS = {"generator": numpy.random.default_rng(1)}
HOLDER = SimpleNamespace(generator=numpy.random.default_rng(2))
DRAWS = {
    "random": lambda: random.randrange(9),
    "by name": lambda: imported_by_name(),
    "an instance": random.Random(0).random,
    "NumPy": lambda: numpy.random.rand(),
    "NumPy's function": numpy.random.rand,
    "NumPy's generator": lambda: OWN_GENERATOR.random(),
    "one in a dict": lambda: HOLDERS["generator"].random(),
    "one in an attribute": lambda: HOLDER.generator.random(),
    "PyTorch": lambda: torch.rand((), device="cpu"),
}


@pytest.mark.parametrize("source", DRAWS)
def test_a_draw_on_the_host_is_refused_only_in_the_steps_own_thread(source):
    def serve():
        while meeting.wait() is not None and not done:
            draw()
            meeting.wait()

    def let_it_draw(ids):
        meeting.wait(), meeting.wait()
        return ids + 1

    draw, meeting, done = DRAWS[source], threading.Barrier(2, timeout=60), False
    thread = threading.Thread(target=serve)
    thread.start()
    try:
        assert warm(let_it_draw).step([1]).item() == 2
        with pytest.raises(jitney.Error, match=r"the step draws from \w+ on the host"):
            warm(lambda ids: ids * draw())
    finally:
        done = True
        meeting.wait()
        thread.join()
