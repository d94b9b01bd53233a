"""The plugin for vLLM, whose HiSparse asks a backend for an object with the ops of each layer."""

import importlib
import pkgutil
from typing import Any

import torch

from jitney.engines._hook import Expected, Hook
from jitney.engines._plugin import Plugin
from jitney.engines._source import same_signature
from jitney.engines.vllm.layer_ops import LayerOps

_BACKEND = "vllm.v1.hisparse.backend.CUDAHiSparseBackend"

SCHEMAS = {
    "hisparse_resolve_residency": (
        "(Tensor host_cache, Tensor! hot_cache, Tensor hot_block_table, Tensor global_indices,"
        " Tensor! hot_indices, Tensor! device_global_indices, Tensor! lru_slots,"
        " Tensor? request_state_indices, int region_stride, int max_union_rows,"
        " Tensor(a!)? stats=None, Tensor(b!)? attention_indices=None, int attention_block_stride=0,"
        " Tensor? request_ids=None, Tensor? source_block_table=None, int source_block_size=0,"
        " Tensor(c!)? valid_counts=None, Tensor(d!)? swap_host_physical_rows=None,"
        " Tensor(e!)? swap_device_physical_rows=None, Tensor(f!)? swap_counts=None,"
        " Tensor? resident_block_table=None, int resident_block_size=0,"
        " Tensor? num_valid_rows=None) -> ()"
    ),
    "hisparse_gather_compact": (
        "(Tensor host_cache, Tensor! hot_cache, Tensor miss_global_indices,"
        " Tensor miss_hot_indices, Tensor miss_counts) -> ()"
    ),
    "hisparse_invalidate_written_slots": (
        "(Tensor device_global_indices_ptrs, Tensor request_state_indices, Tensor req_id_per_token,"
        " Tensor written_slots, int num_state_rows, int region_stride) -> ()"
    ),
}

_installed: dict[str, Hook] = {}


def _same_schema(op: str) -> Expected:
    def read() -> str:
        try:
            importlib.import_module("vllm._C_stable_libtorch")
        except ImportError as error:
            raise LookupError(op) from error
        return str(getattr(torch.ops._C_cache_ops, op).default._schema)

    expected = torch._C.parse_schema(f"_C_cache_ops::{op}{SCHEMAS[op]}")
    return Expected(f"the schema of {op}", str(expected), read)


def _hook(serve: Any, *ops: str) -> Hook:
    expects = [*map(_same_schema, ops), same_signature(f"{_BACKEND}.create_cache_ops", _factory)]
    return Hook(f"torch.ops._C_cache_ops.{ops[0]}", serve, expects)


def _factory(self: Any, runtime: Any) -> LayerOps:
    return LayerOps(self.create_own_cache_ops(runtime), runtime, _installed)


def _install(hook: Hook) -> None:
    backend = pkgutil.resolve_name(_BACKEND)
    if backend.create_cache_ops is not _factory:
        backend.create_own_cache_ops, backend.create_cache_ops = backend.create_cache_ops, _factory
    _installed[hook.name] = hook


PLUGIN = Plugin(
    engine="vllm",
    tested_version="0.35.0",
    install=_install,
    hooks=[
        _hook(LayerOps.load, "hisparse_resolve_residency", "hisparse_invalidate_written_slots"),
        _hook(LayerOps.copy, "hisparse_gather_compact"),
    ],
)
