"""Random weights whose output depends on the KV cache, and whose selections change as a model's do.

The engines' own dummy weights are all within 0.001, norms too, so that attention ignores the cache.
Here activations stay near 1. Channel 0 of the residual stream is a constant, which gives successive
index queries a common part. The size of that part sets how many selected tokens miss.
"""

import zlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_INDEX_HEAD, _ROPE = 128, 64
_LARGE = 20_000_000  # elements, of a matrix that is too large for the L2 cache to hold a layer's
MOST_DECODE_ROWS = 256  # a larger batch is a prefill


def share_large_matrices() -> Callable[..., None]:
    """A wrapper of create_weights(), which lets several engines of full depth fit one GPU."""
    first: dict[torch.Size, Tensor] = {}

    def create(own: Callable[..., None], self: Any, layer: Any, *args: Any, **kwargs: Any) -> None:
        own(self, layer, *args, **kwargs)
        if layer.weight.numel() > _LARGE:
            layer.weight.data = first.setdefault(layer.weight.shape, layer.weight.data)

    return create


def randomise(model: Any, layers: int) -> None:
    branch = min(8 / layers, 1) ** 0.5
    gains = {"q_b_proj": 2, "o_proj": 1.5 * branch, "down_proj": 0.5 * branch, "lm_head": 3}
    for name, parameter in model.named_parameters():
        weight, kind = parameter.data, name.split(".")[-2]
        if weight.dim() < 2:
            weight.fill_(("norm" in name and not name.endswith("bias")) or "scale" in name)
            continue
        spread = 1 if kind == "embed_tokens" else gains.get(kind, 1) / weight.shape[-1] ** 0.5
        dice = torch.Generator(weight.device).manual_seed(zlib.crc32(name.encode()))
        weight.normal_(0, spread, generator=dice)
        _carry_the_constant(kind, weight)
    for indexer in indexers_of(model).values():
        query, gates = _steady_parts(indexer)
        query *= 5 * indexer.wq_b.weight.shape[1] ** 0.5
        gates *= 5 * _gates_of(indexer).shape[1] ** 0.5


def _carry_the_constant(kind: str, weight: Tensor) -> None:
    if kind == "embed_tokens":
        weight[:, 0] = 1
    elif kind in ("o_proj", "down_proj"):
        weight[0] = 0
    elif kind.startswith("fused_qkv_a_proj"):  # into channel 0 of the query's latent
        weight[0] = 0
        weight[0, 0] = 1
    elif kind == "wq_b":  # but not to where RoPE would turn it
        weight.unflatten(0, (-1, _INDEX_HEAD))[:, :_ROPE, 0] = 0


def indexers_of(model: Any) -> dict[int, Any]:
    """By layer. A draft model has none that matter."""
    attentions = [
        layer.self_attn
        for layer in getattr(model.model, "layers", [])
        if hasattr(layer, "self_attn")
    ]
    return {
        layer: attention.indexer
        for layer, attention in enumerate(attentions)
        if getattr(attention, "indexer", None) and not getattr(attention, "skip_topk", False)
    }


def _gates_of(indexer: Any) -> Tensor:
    heads = len(indexer.wq_b.weight) // _INDEX_HEAD
    projection = getattr(indexer, "wk_weights_proj", None) or indexer.weights_proj
    gates: Tensor = projection.weight.data[-heads:]
    return gates


def _steady_parts(indexer: Any) -> tuple[Tensor, Tensor]:
    return indexer.wq_b.weight.data[:, 0], _gates_of(indexer)[:, 0]


@torch.inference_mode()
def steady(indexer: Any, factor: float) -> None:
    """Makes successive selections more alike."""
    for part in _steady_parts(indexer):
        part *= factor


def hollow_out_prefill(model: Any) -> None:
    """Prefill then only computes and stores keys and KV rows. Decode steps stay as they are."""

    def skip(module: Any, result: Callable[[Tensor], Any]) -> None:
        own = module.forward
        module.forward = lambda x, *args, **kwargs: (
            result(x) if len(x) > MOST_DECODE_ROWS else own(x, *args, **kwargs)
        )

    def skip_linear(linear: Any, make: Callable[..., Tensor]) -> None:
        skip(linear, lambda x: (make(x, len(x), len(linear.weight)), None))

    for layer in model.model.layers:
        skip_linear(layer.self_attn.q_b_proj, Tensor.new_empty)
        skip_linear(layer.self_attn.o_proj, Tensor.new_zeros)
        skip(layer.mlp, torch.zeros_like)
