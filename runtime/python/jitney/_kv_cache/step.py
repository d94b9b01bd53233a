"""One decode step of a SparseKVCache."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import torch
from torch import Tensor

from jitney import _native
from jitney._convert import refusal

if TYPE_CHECKING:
    from jitney._kv_cache.cache import SparseKVCache

_Result = TypeVar("_Result")
_ALL = slice(None)


class Step:
    """Store each layer's new rows, and then load its selection.

    A `part` is a slice of the batch, such as a micro-batch. Its tensors have only its rows.
    """

    def __init__(self, cache: "SparseKVCache", batch: int) -> None:
        self._cache, self._handle, self._batch = cache, cache._handle, batch
        # Allocated now, since the parts may run on streams that fork from this one.
        firsts = cache._selecting_layers
        shape = len(firsts), batch, cache.queries, cache.top_k
        rows = torch.empty(shape, dtype=torch.int32, device=cache.device)
        self._rows: dict[int, Tensor] = dict(zip(firsts, rows.squeeze(2), strict=True))

    @functools.cached_property
    def locations(self) -> Tensor:
        """The pool's row for each of the B Q new tokens, or -1. Taking it counts as a store."""
        _native.kv_locations(self._handle, rows := self._new_locations(), None)
        return rows

    @functools.cached_property
    def index_locations(self) -> Tensor:
        """Likewise, for a store of your own into the pools of index keys."""
        _native.kv_locations(self._handle, None, keys := self._new_locations())
        return keys

    def store(
        self,
        layer: int,
        k_nope: Tensor,
        k_rope: Tensor | None,
        where: Tensor | None = None,
        *,
        index_key: Tensor | None = None,
        part: slice = _ALL,
    ) -> None:
        """Stores the new tokens' bf16 latents, RoPE values and index keys, [B Q, width] each.

        `where` is bool [B], for a compressed cache, to which not every step adds an entry.
        """
        _native.kv_store(self._handle, *self._span(part), layer, k_nope, k_rope, index_key, where)

    def load(self, layer: int, tokens: Tensor | None = None, *, part: slice = _ALL) -> Tensor:
        """Brings the selected tokens to the GPU, and returns their rows in `cache.pool(layer)`.

        `tokens` is int32 [B, K], or [B, Q, K]. A layer that reuses a selection gives none.
        """
        _native.kv_load(
            self._handle, *self._span(part), layer, tokens, self._output(layer, tokens, part)
        )
        return self._rows_of(layer)[part]

    def start_load(self, layer: int, tokens: Tensor | None = None, *, part: slice = _ALL) -> None:
        """Like `load`, but its copies run on a second stream, beside your work until `wait`."""
        rows = self._output(layer, tokens, part)
        _native.kv_start_load(self._handle, *self._span(part), layer, tokens, rows)

    def wait(self, layer: int, *, part: slice = _ALL) -> Tensor:
        """Returns what `load` would have."""
        _native.kv_wait(self._handle, *self._span(part), layer)
        return self._rows_of(layer)[part]

    def attend(
        self,
        layer: int,
        select: Callable[[slice], Tensor],
        attend: Callable[[slice, Tensor], _Result],
        *,
        parts: int | None = None,
    ) -> list[_Result]:
        """Runs a layer in parts, so that one's copies overlap the others' indexer and attention.

        `select(part)` returns a part's tokens, and is not called for a layer that reuses them.
        It returns the results of `attend(part, rows)`, in order. By default there are as many parts
        as the misses that such a batch can expect are worth.
        """
        results = []

        def on_select(first: int, end: int) -> Tensor:
            self._rows_of(layer, tokens := select(slice(first, end)))
            return tokens

        def on_attend(first: int, end: int) -> None:
            results.append(attend(slice(first, end), self._rows_of(layer)[first:end]))

        _native.kv_attend(self._handle, on_select, on_attend, layer, self._output(layer), parts)
        return results

    def _new_locations(self) -> Tensor:
        cache = self._cache
        return torch.empty(self._batch * cache.queries, dtype=torch.int64, device=cache.device)

    def _span(self, part: slice) -> tuple[int, int]:
        rows = range(self._batch)[part]
        if not isinstance(rows, range) or rows.step != 1:
            raise refusal("part", f"expected a slice with a step of 1, got {part!r}")
        return rows.start, len(rows)

    def _output(
        self, layer: int, tokens: Tensor | None = None, part: slice = _ALL
    ) -> Tensor | None:
        return self._rows_of(layer, tokens)[part] if self._cache.selects(layer) else None

    def _rows_of(self, layer: int, tokens: Tensor | None = None) -> Tensor:
        """With one query, they have an axis for it only if the tokens have."""
        first = self._cache._selecting_layer[self._cache._kept(layer)]
        if self._rows[first].ndim == 2 and getattr(tokens, "ndim", 2) == 3:
            self._rows[first] = self._rows[first][:, None]
        return self._rows[first]
