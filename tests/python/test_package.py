"""The names that engines import, and what importing them costs."""

import importlib.metadata
import inspect
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import jitney

LOAD = (
    "top_k_tokens, device_buffer_tokens, host_cache_locs, device_buffer_locs, host_cache, "
    "device_buffer, top_k_device_locs, req_pool_indices, seq_lens, lru_slots, item_size_bytes, "
    "num_top_k, hot_buffer_size, page_size=1, block_size=256, num_real_reqs=None, miss_src=None, "
    "miss_dst=None, miss_count=None, skip_io=False"
)

# What callers of the replaced functions and classes rely on. More parameters may follow.
SIGNATURES = {
    "fused_store_index_k_cache": "key, index_k_with_scale, out_cache_loc, page_size=64",
    "can_use_nsa_fused_store": "key_dtype, indices_dtype, page_size",
    "can_use_dsa_fused_store": "key_dtype, indices_dtype, page_size",
    "load_cache_to_device_buffer_mla": LOAD,
    "load_cache_to_device_buffer_dsv4_mla": LOAD,
    "copy_cache_planned_mla": "*, miss_src, miss_dst, miss_count, num_real_reqs, host_cache, "
    "device_buffer, item_size_bytes, num_blocks=4, block_size=1024, is_dsv4_layout=False, "
    "skip_io=False",
    "transfer_cache_dsv4_mla": "src_ptrs, dst_ptrs, src_indices, dst_indices, block_size=1024",
    "SparsityScheduler": "n_vis_max, n_buckets=10, min_tokens=32",
    "make_scheduler": "n_vis_max, n_buckets=10, min_tokens=32",
    "DecodeGraphRunner": "model, device, max_batch, max_model_len=8192, dp_size=1, dp_rank=0, "
    "decode_batch_size_limit=None, num_decoding_tokens=1, *, page_size=1, pad_slot=0, pad_page=0",
    "share_input_buffer": "name, tensor",
}


def python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).strip()


@pytest.mark.parametrize("name", SIGNATURES)
def test_signature(name):
    parameters = inspect.signature(getattr(jitney, name)).parameters.values()
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    assert str(bare).startswith((f"({SIGNATURES[name]})", f"({SIGNATURES[name]},"))


def test_every_public_name_is_documented():
    assert [name for name in jitney.__all__ if not getattr(jitney, name).__doc__] == []


def test_the_stub_lists_the_native_functions():
    stub = Path(jitney.get_prefix(), "_native.pyi").read_text()
    declared = {line[4:].split("(")[0] for line in stub.splitlines() if line.startswith("def ")}
    assert declared == {name for name in dir(jitney._native) if not name.startswith("_")}


def test_importing_loads_no_framework_and_no_cuda_library():
    code = """
import sys, jitney
jitney.SparsityScheduler(576), jitney.DecodeGraphRunner(None, None, 8)
maps = open("/proc/self/maps").read()
print([name for name in ("torch", "numpy", "cupy") if name in sys.modules],
      [name for name in ("libjitney", "libcuda", "libnvrtc") if name in maps])
"""
    assert python(code) == "[] ['libjitney']"


def test_warmup_warns_without_torch():
    code = """
import sys, warnings, jitney
sys.modules["torch"] = None
runner = jitney.DecodeGraphRunner(None, "cuda", 8)
with warnings.catch_warnings(record=True) as caught:
    jitney.SparsityScheduler(64).warmup(None, None)
    runner.warmup()
print([warning.filename for warning in caught], runner.can_execute([1]))
"""
    assert python(code) == "['<string>', '<string>'] False"


def test_the_module_runs_the_tool_and_returns_its_exit_code():
    command = [sys.executable, "-m", "jitney"]
    assert "hisparse_load" in subprocess.check_output([*command, "ops"], text=True)
    assert subprocess.run([*command, "no-such-command"], capture_output=True).returncode == 2


def test_the_tool_ends_quietly_when_its_reader_has_gone():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        command = [sys.executable, "-m", "jitney", "ops"]
        result = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")


@pytest.mark.parametrize("pinned_by_torch", ["12.8.1", "13.0.2"])
def test_the_wheel_installs_beside_any_build_of_torch(pinned_by_torch):
    (toolkit,) = map(Requirement, importlib.metadata.requires("jitney"))
    assert pinned_by_torch in toolkit.specifier
