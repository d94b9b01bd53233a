"""The installed plugin in SGLang's wheel, with no GPU: its kernels run in the emulator."""

import importlib.util
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import jitney
import sglang_rig
from jitney.engines import _source, plugin_for
from sglang_rig.scenarios import EMULATED, STORES, TAKEN_OVER, model_of
from tool_runner import EMULATED_DRIVER

pytestmark = sglang_rig.needs_sglang

START = """
from sglang_rig import stand_ins
stand_ins.install()
import torch
from sglang.kernels.ops.kvcache import hisparse
from sglang.srt.plugins import load_plugins
load_plugins()
"""


@pytest.fixture(scope="module")
def reports():
    if not EMULATED_DRIVER.exists():
        pytest.skip("needs the emulator that tools/test.sh builds")
    drivers = filter(None, [str(EMULATED_DRIVER.parent), os.environ.get("LD_LIBRARY_PATH")])
    settings = {"JITNEY_ENGINES": "sglang", "TRITON_INTERPRET": "1"}
    settings["LD_LIBRARY_PATH"] = os.pathsep.join(drivers)
    halves = ["speculative"], [name for name in [*EMULATED, *STORES] if name != "speculative"]
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda names: sglang_rig.run(names, "cpu", **settings), halves)
    return first | second


@pytest.mark.parametrize("name", [*EMULATED, *STORES])
def test_sglangs_callers_reach_jitney(reports, name):
    report = reports[name]
    assert (set(report["served"]), report["declined"]) == (TAKEN_OVER[name], [])
    if name in EMULATED:
        assert report["results"]["rows_checked"] > 5000
        assert report["results"]["rows_wrong"] == report["results"]["rows_leaked"] == 0


def test_every_hook_has_a_scenario():
    hooks = {hook.name for hook in plugin_for("sglang").hooks}
    assert hooks == {"topk_transform"}.union(*TAKEN_OVER.values())


def test_only_hisparses_decode_gets_the_newer_top_k():
    calls = """
from types import SimpleNamespace
from sglang.kernels.ops.attention.dsv4 import topk
from sglang.srt.environ import envs
from sglang.srt.layers.attention.dsa.dsa_topk_backend import DSATopKBackend
from sglang.srt.runtime_context import get_context

topk.topk_transform_paged_v2 = lambda scores, lengths, table, *_: print(f"newer,{table}")
DSATopKBackend.topk_func = lambda *_, **__: print("older")
lengths = torch.tensor([5, 7], dtype=torch.int32)
metadata = SimpleNamespace(
    dsa_seqlens_expanded=lengths, real_page_table=[0] * 2, topk_v2_plan=[0] * 3, page_size=64
)

def select(hisparse=True, backend="sgl-kernel", lengths=lengths, **more):
    with get_context().override_server_args(enable_hisparse=hisparse):
        DSATopKBackend(backend).topk_transform(
            logits=torch.zeros(2, 8), lengths=lengths, topk=4, topk_transform_method=None,
            attn_metadata=metadata, force_unfused_topk=True, **more
        )

select()
select(hisparse=False)
select(backend="torch")
select(row_starts=lengths)
select(lengths=lengths - 1)
with envs.SGLANG_DSA_FUSE_TOPK.override(False):
    select()
"""
    result = sglang_rig.python("-c", START + calls, JITNEY_ENGINES="sglang")
    assert result.stdout.split() == ["newer,None", *["older"] * 5], result.stderr
    assert result.stderr.count("jitney leaves calls") == 1
    assert "SGLang has made no plan for its lengths" in result.stderr


@pytest.mark.parametrize("name", [*EMULATED, *STORES])
def test_prewarming_the_model_covers_the_kernels_used(reports, name, tmp_path):
    def kernels(**request):
        report = jitney.prewarm(**request, arch="sm_90", dry_run=True)
        return {kernel["name"] for kernel in report["kernels"]}

    (tmp_path / "config.json").write_text(json.dumps(model_of(name, EMULATED)))
    slots = EMULATED[name].slots if name in EMULATED else ()
    used = kernels(kernels=reports[name]["kernels"])
    assert used
    assert used - kernels(model=tmp_path, hot_buffer_sizes=slots, queries=[1, 4]) == set()


def test_the_doctor_says_that_the_pinned_wheel_is_supported():
    result = sglang_rig.python("-m", "jitney", "doctor", JITNEY_ENGINES="sglang")
    assert "engine   sglang 1.0.1: supported; the plugin is on\n" in result.stdout
    assert result.returncode == 0


def test_the_plugin_is_off_until_it_is_asked_for():
    code = START + "print(hasattr(hisparse.copy_cache_planned_mla, '__wrapped__'))"
    result = sglang_rig.python("-c", code)
    assert (result.stdout, "jitney" in result.stderr) == ("False\n", False)


def test_a_changed_sglang_keeps_the_functions_that_changed(tmp_path):
    """And a call that jitney declines, or that torch.compile traces, reaches SGLang's function."""
    changes = {
        "kernels/ops/kvcache/hisparse.py": [
            ("num_blocks: int = 4,", "num_blocks: int = 8,"),
            ("    _load_cache_to_device_buffer_mla(", "    return print('SGLang') or dict("),
        ],
        "srt/mem_cache/memory_pool.py": [("(loc != 0)", "(loc > 0)")],  # no hook relies on it
        "srt/mem_cache/hisparse_memory_pool.py": [("if compressed_indices.is_cuda and", "if")],
    }
    wheel = Path(importlib.util.find_spec("sglang").origin).parent
    copy_with_changes(wheel, tmp_path / "sglang", changes)
    calls = """
from jitney.engines.sglang import PLUGIN
PLUGIN.announce()
print(hasattr(hisparse.copy_cache_planned_mla, "__wrapped__"))
hisparse.load_cache_to_device_buffer_mla(*[None] * 13, device_locs=0)
load = hisparse.load_cache_to_device_buffer_dsv4_mla
torch.compile(lambda: load(*[None] * 13), backend="eager")()
"""
    result = sglang_rig.python("-c", START + calls, folders=[tmp_path], JITNEY_ENGINES="sglang")
    assert result.stdout.split() == ["False", "SGLang", "SGLang"], result.stderr
    # With all its dependencies, SGLang puts the time before each line.
    start, declined = re.findall(r"^(?:\[.*?\] )?(jitney.*)", result.stderr, re.MULTILINE)
    assert re.match(r"jitney in sglang 1.0.1, process \d+, took over: load_cache_to_device_", start)
    assert start.endswith(
        "topk_transform. Left alone: copy_cache_planned_mla (its signature has changed); "
        "set_mla_kv_buffer (the code of HiSparseDSATokenToKVPool.translate_loc_to_hisparse_device "
        "has changed)."
    )
    assert declined.endswith("_mla to the engine: it has device_locs or host_binding")


def copy_with_changes(source, copy, changes):
    """All that is not changed is linked."""
    copy.mkdir()
    for entry in source.iterdir():
        prefix = f"{entry.name}/"
        inside = {k.removeprefix(prefix): v for k, v in changes.items() if k.startswith(prefix)}
        if inside:
            copy_with_changes(entry, copy / entry.name, inside)
        elif entry.name in changes:
            text = entry.read_text()
            for old, new in changes[entry.name]:
                assert old in text
                text = text.replace(old, new)
            (copy / entry.name).write_text(text)
        elif entry.name != "__pycache__":
            (copy / entry.name).symlink_to(entry)


@pytest.mark.parametrize("hook", ["set_mla_kv_buffer", "load_cache_to_device_buffer_spec_mla"])
def test_hooks_that_rely_on_sglangs_steps_check_them(hook, monkeypatch):
    monkeypatch.setattr(_source, "digest_of", lambda target: "another")
    assert plugin_for("sglang").obstacles()[hook].startswith("the code of ")
