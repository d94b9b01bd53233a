import gc
import threading
import weakref

import pytest

import jitney

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.gpu


def test_transformer_logits_equal_eager_ones_on_the_padded_input():
    from transformer import VOCABULARY, Transformer

    def prompt(n):
        input_ids = torch.randint(VOCABULARY, (n,), device="cuda")
        return {"input_ids": input_ids, "positions": torch.arange(n, device="cuda")}

    model = Transformer()
    with jitney.make_scheduler(128, n_buckets=4, min_tokens=16) as scheduler:
        scheduler.warmup(model.prompt, prompt)
        for n in 128, 100, 73, 72, 45, 16, 9, 2:
            inputs, padding = prompt(n), (0, scheduler.snap_to_bucket(n) - n)
            padded = {key: torch.nn.functional.pad(value, padding) for key, value in inputs.items()}
            logits = scheduler.replay(scheduler.get_bucket_idx(n), inputs)
            assert torch.equal(logits, model.prompt(padded)), n
        assert scheduler.statistics()["steps"] == 8


def sample(n):
    return {"x": torch.ones(2, n, 3, device="cuda"), "y": torch.ones(n, device="cuda"), "gain": 2}


def forward(inputs):
    return inputs["x"] * inputs["gain"], inputs["y"].clone()


@pytest.fixture
def scheduler():
    with jitney.SparsityScheduler(8, n_buckets=2, min_tokens=4) as scheduler:
        scheduler.warmup(forward, sample)
        yield scheduler


COPIED = {
    "the same": lambda: torch.randn(2, 4, 3).cuda(),
    "strided": lambda: torch.randn(3, 4, 2).cuda().permute(2, 1, 0),
    "a slice": lambda: torch.randn(2, 9, 5).cuda()[:, 1:5, 1:4],
    "on the host": lambda: torch.randn(2, 4, 3),
    "strided on the host": lambda: torch.randn(3, 4, 2).permute(2, 1, 0),
    "cast": lambda: torch.randint(9, (2, 4, 3)).cuda(),
    "broadcast": lambda: torch.randn(1, 4, 3).cuda(),
    "expanded": lambda: torch.randn(2, 1, 3).cuda().expand(2, 4, 3),
    "fewer axes": lambda: torch.randn(3).cuda(),
    "a number": lambda: 1.5,
}


@pytest.mark.parametrize("form", COPIED)
def test_an_input_goes_the_way_of_copy(scheduler, form):
    x = COPIED[form]()
    expected = torch.empty(2, 4, 3, device="cuda").copy_(x) * 2
    assert torch.equal(scheduler.replay(0, {"x": x})[0], expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_short_input_is_padded_with_zeros(scheduler, dtype):
    scheduler.replay(1, {"x": torch.full((2, 8, 3), 1e9).cuda()})
    x = torch.randn(2, 5, 2, dtype=dtype).cuda()
    expected = torch.nn.functional.pad(x.float(), (0, 1, 0, 3)) * 2
    assert torch.equal(scheduler.replay(1, {"x": x})[0], expected)


def test_omitted_keys_stay(scheduler):
    scheduler.replay(0, {"y": torch.arange(4.0).cuda()})
    assert scheduler.replay(0, {"gain": 2})[1].tolist() == [0, 1, 2, 3]


def test_a_long_input_is_refused_and_nothing_is_written(scheduler):
    with pytest.raises(ValueError, match="y: expected"):
        scheduler.replay(0, {"x": torch.zeros(2, 4, 3).cuda(), "y": torch.zeros(5).cuda()})
    assert scheduler.replay(0, {})[0].eq(2).all()
    for index in -1, 2:
        with pytest.raises(IndexError, match="bucket_idx"):
            scheduler.replay(index, {})


@pytest.mark.parametrize("n_warmup", [0, 3])
def test_a_graph_that_samples_draws_new_numbers(n_warmup):
    def sampling(inputs):
        calls.append(None)
        return inputs["y"] + torch.rand(4, device="cuda")

    calls = []
    with jitney.SparsityScheduler(4, 1) as scheduler:
        scheduler.warmup(sampling, sample, n_warmup)
        assert len(calls) == n_warmup + 1
        tens = {"y": torch.full((4,), 10.0).cuda()}
        first, second = (scheduler.replay(0, tens) for _ in range(2))
    assert not torch.equal(first, second)
    assert torch.stack([first, second]).floor().eq(10).all()


def test_a_graph_captured_under_autocast_casts_the_weights_itself():
    weight = torch.ones(3, 3, device="cuda", requires_grad=True)
    with jitney.SparsityScheduler(4, 1) as scheduler:
        with torch.autocast("cuda", torch.float16):
            scheduler.warmup(lambda inputs: torch.mm(inputs["x"][0], weight), sample)
        weight.detach().fill_(2)
        output = scheduler.replay(0, {})
        assert (output.dtype, output.flatten().tolist()) == (torch.float16, [6] * 12)


def test_a_step_with_an_autocast_of_its_own_casts_the_weights_itself():
    weight = torch.ones(3, 3, device="cuda", requires_grad=True)
    multiply = torch.autocast("cuda", torch.float16)(lambda x: torch.mm(x["x"][0], weight))
    with jitney.SparsityScheduler(8, 2, 4) as scheduler:
        with torch.autocast("cuda", torch.float16):
            scheduler.warmup(multiply, sample)
        weight.detach().fill_(2)
        assert all(scheduler.replay(index, {}).eq(6).all() for index in (0, 1))


def test_an_exception_during_capture_comes_back_and_a_retry_works():
    failure = KeyError("the model's own")

    def failing(inputs):
        inputs["y"].add_(0)
        if torch.cuda.is_current_stream_capturing():
            raise failure

    scheduler = jitney.SparsityScheduler(4, 1)
    with pytest.raises(KeyError) as caught:
        scheduler.warmup(failing, sample)
    assert caught.value is failure
    with pytest.raises(RuntimeError, match="warmup"):
        scheduler.replay(0, {})
    scheduler.warmup(forward, sample)
    assert scheduler.replay(0, {})[0].eq(2).all()


def test_a_synchronisation_during_capture_leaves_pytorch_usable():
    scheduler = jitney.SparsityScheduler(4, 1)
    with pytest.raises(RuntimeError, match="captur"):
        scheduler.warmup(lambda inputs: inputs["y"].sum().item(), sample)
    assert torch.rand(4, device="cuda").isfinite().all()
    torch.cuda.empty_cache()
    scheduler.warmup(forward, sample)
    assert scheduler.replay(0, {})[0].eq(2).all()


def test_another_thread_may_allocate_during_capture():
    def allocate():
        with torch.cuda.stream(torch.cuda.Stream()):
            allocated.append(torch.empty(64 << 20, dtype=torch.uint8, device="cuda"))

    def busy(inputs):
        thread = threading.Thread(target=allocate)
        thread.start()
        thread.join()
        return forward(inputs)

    allocated = []
    with jitney.SparsityScheduler(4, 1) as scheduler:
        scheduler.warmup(busy, sample, n_warmup=1)
        assert scheduler.replay(0, {})[0].eq(2).all()
    assert len(allocated) == 2


def test_close_frees_the_static_tensors():
    def remembered(n):
        inputs = sample(n)
        references.append(weakref.ref(inputs["x"]))
        return inputs

    references = []
    scheduler = jitney.SparsityScheduler(8, 2, 4)
    scheduler.warmup(forward, remembered)
    gc.collect()
    assert all(reference() is not None for reference in references)
    scheduler.close()
    assert all(reference() is None for reference in references)
