"""Prewarming, the cache and users' kernels, for a target that needs no GPU."""

import json
import logging
import sys
import threading

import numpy
import pytest

import jitney

pytestmark = pytest.mark.usefixtures("empty_cache")

FILL = "template <int kValue> __global__ void fill(int* out) { *out = kValue + EXTRA; }"


def fill_kernel(value=1, **options):
    return jitney.Kernel(
        FILL, f"fill<{value}>", arch="sm_90", **{"defines": {"EXTRA": 0}, **options}
    )


@pytest.fixture
def manifest(tmp_path):
    (tmp_path / "fill.cu").write_text(FILL.replace("EXTRA", "0"))
    item = {"source": "fill.cu", "entry": "fill<{N}>", "params": {"N": [1, 2, 3]}}
    (tmp_path / "kernels.json").write_text(json.dumps({"kernels": [item]}))
    return tmp_path / "kernels.json"


def counts(report):
    return {
        key: report[key] for key in ("compiled", "cached", "failed", "missing") if report.get(key)
    }


def test_a_kernel_is_compiled_once_and_then_read_from_disk(empty_cache, caplog):
    with caplog.at_level(logging.INFO, "jitney"):
        kernel = fill_kernel().wait()
    assert kernel.done()
    assert kernel.cubin().startswith(b"\x7fELF")
    assert kernel.info()["status"] == "compiled"
    assert "fill<1>" in caplog.text

    jitney.configure(cache_dir="none", cache_layers=[empty_cache], nvrtc="none")
    assert fill_kernel().cubin() == kernel.cubin()
    assert counts(jitney.statistics()) == {"cached": 1}


def test_every_option_of_a_kernel_reaches_the_compiler(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / "on_disk.h").write_text("constexpr int kOnDisk = 1;")
    (tmp_path / "kernel.cu").write_text("""
        #include "in_memory.h"
        #include "on_disk.h"
        static_assert(kOnDisk + kInMemory + DEFINED + FLAG + BARE + OPTION == 20);
        __global__ void empty() {}
    """)
    jitney.Kernel(
        source=tmp_path / "kernel.cu",
        entry="empty",
        defines={"DEFINED": 5, "FLAG": True, "BARE": None},
        options="-DOPTION=9",
        include_paths=tmp_path / "include",
        headers={"in_memory.h": "constexpr int kInMemory = 3;"},
        arch="sm_80",
    ).wait()


def test_a_compile_error_carries_the_log():
    with pytest.raises(jitney.CompileError, match='"EXTRA" is undefined'):
        fill_kernel(defines={}).wait()


def test_strict_mode_refuses_to_compile(empty_cache):
    jitney.configure(cache_dir=empty_cache, strict=True)
    with pytest.raises(jitney.NotCachedError, match="fill<1>"):
        fill_kernel().wait()


def test_other_threads_run_while_a_compile_is_awaited(tmp_path):
    """With forced switches out of the way, the other thread runs only if the GIL is released."""
    go, seen = threading.Event(), []
    kernel = jitney.Kernel("#include <cuda_fp16.h>\n__global__ void f() {}", "f", arch="sm_90")
    thread = threading.Thread(target=lambda: go.wait() and seen.append("ran"))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        kernel.wait()
        assert seen == ["ran"]
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_prewarm_reports_progress_and_then_finds_all_cached(manifest):
    assert counts(jitney.prewarm(manifest, arch="sm_90", dry_run=True)) == {"missing": 3}
    seen = []
    report = jitney.prewarm(manifest, arch="sm_90", progress=lambda *step: seen.append(step))
    assert counts(report) == {"compiled": 3}
    assert [(done, total, kernel["arch"]) for done, total, kernel in seen] == [
        (done, 3, "sm_90") for done in (1, 2, 3)
    ]
    assert counts(jitney.prewarm([manifest], arch=["9.0", "8.0"])) == {"cached": 3, "compiled": 3}


def test_an_exception_in_a_callback_comes_back_unchanged(manifest, caplog):
    failure = KeyboardInterrupt("mine")

    def fail(*step):
        raise failure

    with caplog.at_level(logging.INFO, "jitney"), pytest.raises(KeyboardInterrupt) as caught:
        jitney.prewarm(manifest, arch="sm_90", jobs=1, progress=fail)
    assert caught.value is failure
    assert caught.traceback[-1].name == "fail"


def test_an_interrupt_while_a_message_is_logged_is_not_lost(caplog):
    def interrupt(record):
        raise KeyboardInterrupt

    with caplog.at_level(logging.INFO, "jitney"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(logging.getLogger("jitney"), "filters", [interrupt])
        with pytest.raises(KeyboardInterrupt):
            fill_kernel().wait()
    assert fill_kernel().cubin().startswith(b"\x7fELF")


def test_a_models_config_is_read_and_planned_for(tmp_path):
    config = {"index_topk": 64, "index_head_dim": 128, "kv_lora_rank": 512, "qk_rope_head_dim": 64}
    (tmp_path / "config.json").write_text(json.dumps({**config, "dtype": "bfloat16"}))
    assert jitney.read_model(tmp_path)["row_bytes"] == [656, 1152]
    plan = jitney.prewarm(
        model=tmp_path,
        arch="sm_90",
        hot_buffer_sizes=numpy.int64(192),
        page_sizes=[16],
        queries=[1, 3],
        dry_run=True,
    )
    params = [kernel["params"] for kernel in plan["kernels"]]
    assert {p["hot_buffer_size"] for p in params if "hot_buffer_size" in p} == {192}
    assert {p["queries"] for p in params if "queries" in p} == {1, 3}
    assert {p["page_size"] for p in params if "page_size" in p} == {16, 64}  # the KV cache's


def test_a_recording_replays(tmp_path):
    fill_kernel(7).wait()
    kernels = jitney.recording()["kernels"]
    jitney.configure(cache_dir=tmp_path / "other")
    assert counts(jitney.prewarm(kernels=kernels, arch="sm_90")) == {"compiled": 1}


def test_the_cache_is_listed_exported_pruned_and_imported(tmp_path):
    fill_kernel().wait()
    assert "fill<1>" in json.dumps(jitney.cache_entries())
    jitney.cache_export(tmp_path / "bundle")
    jitney.cache_prune(0)
    assert jitney.cache_stats()["entries"] == 0
    jitney.cache_import(tmp_path / "bundle")
    assert jitney.cache_stats()["entries"] == 1
    assert not jitney.cache_verify()["damaged"]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: jitney.configure(compile_threads=0), ValueError, "compile_threads: expected"),
        (lambda: jitney.configure(max_cache_bytes="2G"), TypeError, "max_cache_bytes: .* got str"),
        (lambda: jitney.configure(lock_timeout_ms=2**70), ValueError, "lock_timeout_ms: .* most"),
        (lambda: jitney.prewarm(kernels=[{"op": "nope"}], arch="90"), ValueError, "hisparse_load"),
        (lambda: jitney.Kernel(b"code", "f"), TypeError, "code: expected a string, got bytes"),
        (lambda: jitney.Kernel("a\0b", "f"), ValueError, "code: .* null"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_can_use_warns_once_and_never_raises(caplog):
    for _ in range(2):
        assert jitney.can_use_nsa_fused_store("complex64", ["unhashable"], 64) is False
    assert [record.levelname for record in caplog.records] == ["WARNING"]
    assert "complex64" in caplog.text
