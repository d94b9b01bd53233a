"""The plugin for vLLM, whose HiSparse asks a backend for an object with the ops of each layer.

That first request shows that HiSparse is on, and only then is anything else of vLLM's touched.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from jitney.engines._hook import Expected, Hook
from jitney.engines._patch import wrap
from jitney.engines._plugin import Plugin, then
from jitney.engines._source import parameters_are, same_code
from jitney.engines.vllm import back_up, invalidation
from jitney.engines.vllm.layer_ops import LayerOps
from jitney.engines.vllm.schemas import SCHEMAS, known_schema

_OPS = "torch.ops._C_cache_ops"
_CREATE_OPS = "vllm.v1.hisparse.backend.CUDAHiSparseBackend.create_cache_ops"
_RUNTIME = "vllm.v1.hisparse.runtime.HiSparseRuntime"
_CONNECTOR = "vllm.distributed.kv_transfer.kv_connector.v1.hisparse.worker.HiSparseConnectorWorker"
_WARM_UP = "vllm.v1.worker.gpu_worker.Worker.compile_or_warm_up_model"


@functools.cache
def _begin() -> None:
    PLUGIN.take_over()
    PLUGIN.announce()
    with contextlib.suppress(ImportError, AttributeError):  # a line is no reason to stop a server
        wrap(_WARM_UP, then(PLUGIN.report))


def _create_cache_ops(own: Callable[..., Any], self: Any, runtime: Any) -> LayerOps:
    _begin()
    return LayerOps(own(self, runtime), runtime, _LOAD, _COPY)


_REACHABLE = parameters_are(_CREATE_OPS, "self, runtime")


def _attach() -> None:
    if obstacle := _REACHABLE.difference():
        PLUGIN.log.warning("jitney takes over nothing in this vLLM: %s", obstacle)
        return
    wrap(_CREATE_OPS, _create_cache_ops)


def _install(hook: Hook) -> None:
    if not hook.target.startswith(_OPS):  # which LayerOps calls
        wrap(hook.target, hook)


def _op(serve: Callable[..., Any], *ops: str) -> Hook:
    return Hook(f"{_OPS}.{ops[0]}", serve, [_REACHABLE, *map(known_schema, ops)])


def _method(
    owner: str,
    serve: Callable[..., Any],
    *expects: Expected,
    applies: Callable[..., bool] | None = None,
) -> Hook:
    target = f"{owner}.{serve.__name__}"
    return Hook(target, serve, [_REACHABLE, *expects], applies)


_LOAD = _op(LayerOps.load, "hisparse_resolve_residency", "hisparse_invalidate_written_slots")
_COPY = _op(LayerOps.copy, "hisparse_gather_compact")

PLUGIN = Plugin(
    engine="vllm",
    tested_versions=list(SCHEMAS),
    attach=_attach,
    install=_install,
    hooks=[
        _LOAD,
        _COPY,
        _method(
            _CONNECTOR,
            back_up._enqueue_row_dma,
            same_code(f"{_CONNECTOR}._enqueue_row_dma", "b5f20b4845c3", "e94103ae63c6"),
            same_code(f"{_CONNECTOR}._submit_dma_descriptors", "0827dc1cf56c"),
            same_code(f"{_CONNECTOR}._set_row_mirrors", "5b25579a82e5", "f8f95f96f8ea"),
            same_code(f"{_CONNECTOR}._init_dma", "e4d5b3d483e0", "c93bb27f74b0"),
            parameters_are(f"{_RUNTIME}.max_swap_rows", "self"),
            applies=back_up.is_short,
        ),
        _method(
            _CONNECTOR,
            invalidation.invalidate_blocks,
            same_code(f"{_CONNECTOR}.invalidate_blocks", "cf4d08e99f32"),
            same_code(f"{_RUNTIME}.invalidate_sorted_slots", "9d8f5b241e05"),
        ),
    ],
)
