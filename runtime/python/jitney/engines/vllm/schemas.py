"""The schemas of vLLM's HiSparse ops in each known release. vLLM passes arguments by position."""

import importlib

import torch

from jitney.engines._hook import Expected

_TEMPLATES = {
    "hisparse_resolve_residency": (
        "(Tensor host_cache, Tensor! hot_cache, Tensor hot_block_table, Tensor global_indices,"
        " Tensor! hot_indices, Tensor! device_global_indices, Tensor! lru_slots,"
        " Tensor? request_state_indices, int {slots}, int max_union_rows,"
        " Tensor(a!)? stats=None, Tensor(b!)? attention_indices=None, int attention_block_stride=0,"
        " Tensor? request_ids=None, Tensor? {host}_block_table=None, int {host}_block_size=0,"
        " Tensor(c!)? valid_counts=None, Tensor(d!)? swap_host_physical_rows=None,"
        " Tensor(e!)? swap_device_physical_rows=None, Tensor(f!)? swap_counts=None,"
        " Tensor? {device}_block_table=None, int {device}_block_size=0,"
        " Tensor? num_valid_rows=None) -> ()"
    ),
    "hisparse_gather_compact": (
        "(Tensor host_cache, Tensor! hot_cache, Tensor miss_global_indices,"
        " Tensor miss_hot_indices, Tensor miss_counts) -> ()"
    ),
    "hisparse_invalidate_written_slots": (
        "(Tensor device_global_indices_ptrs, Tensor request_state_indices, Tensor req_id_per_token,"
        " Tensor written_slots, int num_state_rows, int {slots}) -> ()"
    ),
}

_NAMES = {
    "0.35.0": {"slots": "region_stride", "host": "source", "device": "resident"},
    "0.36.0": {"slots": "hot_buffer_stride", "host": "host", "device": "device"},
}

SCHEMAS = {
    release: {op: template.format(**names) for op, template in _TEMPLATES.items()}
    for release, names in _NAMES.items()
}


def known_schema(op: str) -> Expected:
    def read() -> str:
        try:
            importlib.import_module("vllm._C_stable_libtorch")
        except ImportError as error:
            raise LookupError(op) from error
        return str(getattr(torch.ops._C_cache_ops, op).default._schema)

    known = [torch._C.parse_schema(f"_C_cache_ops::{op}{ops[op]}") for ops in SCHEMAS.values()]
    return Expected(f"the schema of {op}", list(map(str, known)), read)
