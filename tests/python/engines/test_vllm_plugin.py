"""The vLLM plugin without a GPU: what it checks at start, and where each call goes."""

import importlib
import importlib.util
import logging
import sys
from types import ModuleType, SimpleNamespace
from unittest.mock import Mock

import pytest

import jitney
from jitney.engines import _plugin

torch = pytest.importorskip("torch")

BACKEND = """
class CUDAHiSparseBackend:
    def create_cache_ops(self, runtime):
        return runtime.own_ops
"""
RESOLVE, GATHER = "hisparse_resolve_residency", "hisparse_gather_compact"


def fresh_plugin():
    return importlib.reload(importlib.import_module("jitney.engines.vllm"))


@pytest.fixture
def start(tmp_path, monkeypatch, caplog):
    """Starts the plugin in a made-up vLLM, and returns a layer's ops and vLLM's own."""
    if importlib.util.find_spec("vllm"):
        pytest.skip("the real vLLM's ops would be in the way")
    (tmp_path / "vllm/v1/hisparse").mkdir(parents=True)
    (tmp_path / "vllm/__init__.py").touch()
    (tmp_path / "vllm/v1/hisparse/backend.py").write_text(BACKEND)
    caplog.set_level(logging.INFO)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(_plugin, "unsuitable_platform", lambda: None)
    monkeypatch.setattr(jitney, "load_paged", Mock())
    monkeypatch.setattr(jitney, "copy_cache_planned_mla", Mock())
    monkeypatch.setenv("JITNEY_ENGINES", "vllm")
    sys.modules["vllm._C_stable_libtorch"] = ModuleType("ops")
    library = torch.library.Library("_C_cache_ops", "FRAGMENT")

    def start(changed=None, eager_host_mirror=True, release="0.36.0"):
        for op, schema in fresh_plugin().SCHEMAS[release].items():
            library.define(
                op + (schema.replace(") ->", ", int n=0) ->") if op == changed else schema)
            )
        jitney.engines.start_vllm()
        backend = importlib.import_module("vllm.v1.hisparse.backend").CUDAHiSparseBackend()
        assert "jitney" not in caplog.text, "HiSparse may be off"
        own = Mock()
        runtime = SimpleNamespace(own_ops=own, device="cpu", eager_host_mirror=eager_host_mirror)
        return backend.create_cache_ops(runtime), own

    yield start
    library._destroy()
    for name in [name for name in sys.modules if name.partition(".")[0] == "vllm"]:
        del sys.modules[name]
    importlib.import_module("jitney.engines.vllm.layer_ops")._overflows_on.cache_clear()


def step(ops, host_block_size=4):
    """Resolves two queries of 8 tokens, and gathers for that layer."""
    host, hot = torch.zeros(8, 3), torch.zeros(5, 4, 3)
    tokens, plan = torch.zeros(2, 8), (torch.zeros(2, 8), "destinations", "counts")
    ops.hisparse_resolve_residency(
        host, hot, "slot table", tokens, "results", "tags", "order", "state rows", 24, 16, "stats",
        "strided", 9, "requests", "host table", host_block_size, "valid", *plan,
        "resident table", 4, "real rows",
    )  # fmt: skip
    ops.hisparse_gather_compact(host, hot, *plan)
    return host, hot, *plan


@pytest.mark.parametrize("release", ["0.35.0", "0.36.0"])
def test_the_load_stands_in_for_the_resolve_and_its_layers_gather(start, caplog, release):
    ops, own = start(release=release)
    assert (
        f"took over: {RESOLVE}, {GATHER}. Left alone: _enqueue_row_dma (the code of" in caplog.text
    )
    gather = step(ops)
    given = jitney.load_paged.call_args.kwargs
    sizes = "item_size_bytes", "hot_buffer_size", "queries", "page_size", "page_stride"
    assert [given[name] for name in sizes] == [12, 24, 2, 4, 9]
    tables = [given[f"{name}_block_table"] for name in ("slot", "host", "resident")]
    assert tables == ["slot table", "host table", "resident table"]
    jitney.copy_cache_planned_mla.assert_not_called()

    ops.hisparse_gather_compact(*gather)  # as in a layer that does not resolve
    jitney.copy_cache_planned_mla.assert_called_once()
    ops.hisparse_gather_plan("prefill")
    assert [call[0] for call in own.mock_calls] == ["hisparse_gather_plan"]


def test_after_a_declined_resolve_the_gather_copies(start, caplog):
    ops, own = start()
    step(ops, host_block_size=8)
    assert "the host's pages differ from the GPU's" in caplog.text
    jitney.load_paged.assert_not_called()
    assert len(own.hisparse_resolve_residency.call_args.args) == 23
    jitney.copy_cache_planned_mla.assert_called_once()


@pytest.mark.parametrize(
    ("changed", "left"),
    [(RESOLVE, RESOLVE), (GATHER, GATHER), ("hisparse_invalidate_written_slots", RESOLVE)],
)
def test_an_op_whose_schema_has_changed_is_left_alone(start, caplog, changed, left):
    ops, own = start(changed)
    assert f"Left alone: {left} (the schema of {changed} has changed);" in caplog.text
    step(ops)
    assert [call[0] for call in own.mock_calls] == [left]


def test_a_load_that_is_left_to_vllm_adds_no_launch(start, monkeypatch):
    monkeypatch.setenv("JITNEY_LEAVE_TO_ENGINE", RESOLVE)
    monkeypatch.setattr(torch, "_assert_async", Mock())
    ops, own = start()
    step(ops)
    ops.hisparse_invalidate_written_slots("tables")
    assert [call[0] for call in own.mock_calls] == [RESOLVE, "hisparse_invalidate_written_slots"]
    torch._assert_async.assert_not_called()


@pytest.mark.parametrize("eager_host_mirror", [True, False])
def test_an_overflow_fails_before_the_step_ends(start, eager_host_mirror):
    ops, own = start(eager_host_mirror=eager_host_mirror)

    def whole_step():
        step(ops)
        if eager_host_mirror:
            ops.hisparse_invalidate_written_slots("tables")

    whole_step()
    assert own.hisparse_invalidate_written_slots.called == eager_host_mirror
    jitney.load_paged.side_effect = lambda overflows, **_: overflows.add_(1)
    with pytest.raises(RuntimeError, match="selected more rows than it has slots for"):
        whole_step()
