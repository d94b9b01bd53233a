"""Python's side of tuning, on the emulator. Its candidates are functions that set their time."""

import ctypes
import importlib

import numpy
import pytest

import jitney
from devices import EmulatedTensor

CODE = "template <class T, int N> __global__ void f(T* x) {}"


@pytest.fixture
def family(request, empty_cache):
    if not request.config.getoption("--emulated"):
        pytest.skip("needs --emulated")
    return jitney.KernelFamily(CODE, "f<{T}, {N}>")


def pass_time(microseconds):
    ctypes.CDLL("libcuda.so.1").pass_time(ctypes.c_double(microseconds))


def zeros():
    return EmulatedTensor(numpy.zeros(4, numpy.float32))


def add(kernel, out, extras, step, N, blocks):
    assert repr(kernel).startswith(f"<jitney.Kernel f<float, {N}>")
    out.array += step
    for extra in extras or ():
        extra.array += N
    pass_time(100 / N + abs(blocks - 8) * 40)


def tuned_add(family, **options):
    candidates = {"N": [1, 2], "blocks": range(7, 10)}
    return jitney.TunedFamily(family, candidates, add, outputs="out", sizes="n", **options)


def test_a_call_tunes_and_then_runs_once(family):
    tuned, out, extra = tuned_add(family, scratch="extras"), zeros(), zeros()
    assert tuned.problem == ("T", "n")
    assert tuned.find(T="float", n=4) is None
    tuned(out, [extra], 5, n=4, T=numpy.float32)
    assert (out.array[0], extra.array[0]) == (5, 2)
    assert tuned.find(T="float", n=4) == (family("float", 2), {"N": 2, "blocks": 8})
    times = [one["microseconds"] for one in tuned.report(T="float", n=4)["candidates"]]
    assert times == [140, 100, 140, 90, 50, 90]
    tuned(out, None, 1, n=4, T=out.array.dtype)
    assert out.array[0] == 6


def test_the_tolerance_decides_what_agrees(family):
    def launch(kernel, out, N):
        out.array[:] = 1 + N * 2**-20

    def call(tolerance):
        options = {"outputs": "out", "tolerance": tolerance}
        jitney.TunedFamily(family, [{"N": 0}, {"N": [1]}], launch, **options)(zeros(), T="float")

    call(None)
    with pytest.raises(ValueError, match=r"of out is 1 with N=0, and 1\.00000095 with N=1"):
        call(0)


def test_a_value_error_skips_a_candidate_and_any_other_ends_the_call(family):
    def launch(kernel, out, failure, N):
        out.array += 1
        if N == 1:
            kernel.launch(out, grid=1, block=2048)
        if failure:
            raise failure

    tuned, out = jitney.TunedFamily(family, {"N": [1, 2]}, launch, outputs="out"), zeros()
    with pytest.raises(KeyboardInterrupt):
        tuned(out, KeyboardInterrupt, T="float")
    with pytest.raises(ValueError, match="no candidate") as caught:
        tuned(out, mine := ValueError("mine"), T="float")
    assert caught.value.__cause__ is mine
    tuned(out, None, T="float")
    assert out.array[0] == 1
    assert "1024 threads" in tuned.report(T="float")["candidates"][0]["skipped"]


def test_a_bundle_serves_in_strict_mode(family, tmp_path):
    jitney.configure(cache_dir=tmp_path / "built", record=tmp_path / "used.json")
    tuned_add(jitney.KernelFamily(CODE, "f<{T}, {N}>"))(zeros(), None, 1, T="float", n=4)
    assert (
        jitney.cache_export(tmp_path / "bundle", manifests=tmp_path / "used.json")["exported"] == 2
    )

    jitney.configure(cache_dir=tmp_path / "serving", strict=True, nvrtc="none")
    jitney.cache_import(tmp_path / "bundle")
    tuned = tuned_add(jitney.KernelFamily(CODE, "f<{T}, {N}>"))
    assert tuned.find(T="float", n=4).kernel.info()["status"] == "cached"
    with pytest.raises(jitney.NotCachedError, match="strict mode forbids tuning"):
        tuned(zeros(), None, 1, T="float", n=5)


def test_torch_compile_takes_a_choice_but_makes_none(family):
    torch = pytest.importorskip("torch")
    importlib.import_module("jitney.torch")
    tuned_add(family)(zeros(), None, 1, T="float", n=4)

    def scale(kernel, out, N, blocks):
        out.mul_(N * blocks)

    candidates = {"N": [1, 2], "blocks": range(7, 10)}
    tuned = jitney.TunedFamily(family, candidates, scale, outputs="out", sizes="n")
    step = torch.compile(lambda x: tuned(x, T=x.dtype, n=len(x)), backend="eager", fullgraph=True)
    step(x := torch.ones(4))
    assert x[0] == 16
    with pytest.raises(Exception, match=r"torch\.compile cannot tune"):
        step(torch.ones(5))


@pytest.mark.parametrize(
    ("candidates", "outputs", "words"),
    [
        ({}, "out", "candidates: expected at least one value"),
        ({"N": []}, "out", "candidates: expected 1 to 4096, got 0"),
        ({"N": range(999), "M": range(999)}, "out", "got 998001"),
        ([{"N": 1}, {"M": 1}], "out", r"expected \['N'\] in each"),
        ({"N": 1}, "kernel", "outputs: expected one of launch's parameters"),
    ],
)
def test_bad_options(candidates, outputs, words):
    family = jitney.KernelFamily(CODE, "f<{T}, {N}>", arch="sm_90")
    with pytest.raises(ValueError, match=words):
        jitney.TunedFamily(family, candidates, add, outputs=outputs)


@pytest.mark.parametrize(
    "launch", [lambda kernel, out, causal=0, *, N: None, lambda kernel, out, *, N, T=int: None]
)
def test_a_default_cannot_stand_in_for_a_problems_value(launch):
    family = jitney.KernelFamily(CODE, "f<{T}, {N}>", arch="sm_90")
    with pytest.raises(ValueError, match=r"launch: expected no default for (causal|T),"):
        jitney.TunedFamily(family, {"N": 1}, launch, outputs="out", sizes="causal")
