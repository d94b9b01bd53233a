"""A whole HiSparse KV cache for an engine of your own. See docs/guide/own_engine.md."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from jitney import _native
from jitney._compiler.runtime import read_model
from jitney._convert import integer, to_json
from jitney._kv_cache.extents import Extents
from jitney._ops import functions as ops
from jitney._ops.faults import check_faults, ignore_faults
from jitney._types import Json, Path

if TYPE_CHECKING:
    from jitney._kv_cache.step import Step

_EXTENT_ROWS = 4096
_MAX_SLOTS = 32_768
_MAX_QUERIES = 64
_MAX_ROWS = 2**31 - _EXTENT_ROWS


class SparseKVCache:
    """A model's FP8 KV cache in pinned host memory, with each request's hot rows on the GPU.

    It needs PyTorch, and works on the current stream. One thread at a time may use it.

    It keeps the layers that select tokens or reuse a selection. A request has one length in all of
    them, so a model whose kept layers differ in compression is refused. Host rows are reserved in
    extents of 4,096. `prewarm --model` covers its kernels for the LRU policy, given the same
    `--queries` and `--hot-buffer-size`.

    Args:
        config: the model's config.json, or its folder.
        max_requests: how many can be admitted at a time.
        max_length: the most tokens that a request can have, drafts included.
        host_tokens: the size of the host pool; by default enough for all requests.
        hot_buffer_size: each request's slots on the GPU; by default (queries + 1) * top_k.
        queries: the tokens that a step adds to each request.
        policy: which slots the misses take, "lru" or "frequency".
    """

    def __init__(
        self,
        config: Path,
        *,
        max_requests: int,
        max_length: int,
        host_tokens: int | None = None,
        hot_buffer_size: int | None = None,
        queries: int = 1,
        policy: Literal["lru", "frequency"] = "lru",
        device: Any = "cuda",
    ) -> None:
        import torch

        from jitney._kv_cache.pools import Pools
        from jitney._kv_cache.state import State

        model = read_model(config)
        if policy not in ("lru", "frequency"):
            raise ValueError(f"policy: expected 'lru' or 'frequency', got {policy!r}")
        self.policy = policy
        self.top_k: int = model["top_k"]
        self.queries = integer("queries", queries, 1, min(_MAX_QUERIES, _MAX_SLOTS // self.top_k))
        if hot_buffer_size is None:
            hot_buffer_size = min((queries + 1) * self.top_k, _MAX_SLOTS)
        self.hot_buffer_size = integer(
            "hot_buffer_size", hot_buffer_size, queries * self.top_k, _MAX_SLOTS
        )
        rows = self.hot_buffer_size + self.queries
        self.max_requests = integer("max_requests", max_requests, 1, _MAX_ROWS // rows)
        self.max_length = integer("max_length", max_length, 1, _MAX_ROWS)
        extent_rows = min(_EXTENT_ROWS, self.max_length)
        width = -(-self.max_length // extent_rows) * extent_rows
        host_tokens = max_requests * width if host_tokens is None else host_tokens
        self._extents = Extents(
            integer("host_tokens", host_tokens, 1, _MAX_ROWS), extent_rows, max_requests
        )
        self._prompt_lengths: dict[int, int] = {}

        self.counters = torch.zeros(4, dtype=torch.int64, device=device)
        """Hits, misses, overflows and invalid entries so far, over the selecting layers."""
        self.device = self.counters.device
        self._start_compiling(model)  # which refuses too large a selection before much is allocated
        pools = Pools(model, self._extents.rows, max_requests * rows, self.device)
        self.layers = pools.layers
        """The layers that it keeps: those that select, or reuse a selection."""

        slot_rows = torch.arange(max_requests * rows, dtype=torch.int32, device=device)
        slots = len(pools.groups), max_requests, self.hot_buffer_size
        self._state = state = State(
            self.top_k,
            self.queries,
            self.hot_buffer_size,
            policy,
            model["scale_format"],
            pools,
            self.counters,
            slot_rows=slot_rows.view(-1, rows),
            host_rows=torch.full((max_requests, width), -1, device=device),
            tags=torch.empty(slots, dtype=torch.int32, device=device),
            policy_state=torch.empty(slots, dtype=torch.int16, device=device),
        )
        everyone = torch.arange(max_requests, device=device)
        ops.release_requests(everyone, state.tags, state.policy_state)

    def pool(self, layer: int) -> Any:
        """The layer's rows on the GPU: uint8 [rows, 656], or for DeepSeek-V4 [pages, 37440]."""
        return self._state.pools.on_device(layer)

    def admit(self, prompt_length: int, max_length: int | None = None) -> int:
        """Returns the number of a new request, whose prompt must then be stored in every layer.

        It reserves host rows for `max_length` tokens, by default the cache's. A cache that is full
        raises MemoryError, and nothing changes.
        """
        self._state.pools.expect_nothing_lost()
        check_faults()
        integer("prompt_length", prompt_length, 0, self.max_length)
        max_length = self.max_length if max_length is None else max_length
        request = self._extents.admit(
            integer("max_length", max_length, max(prompt_length, 1), self.max_length)
        )
        self._prompt_lengths[request] = prompt_length
        self._write_host_rows(request)
        numbers = self._state.host_rows.new_tensor([request, prompt_length])
        with ignore_faults():  # one that came since would cost the caller this number
            ops.admit_requests(numbers[:1], numbers[1:], self._state.tags, self._state.policy_state)
        return request

    def reserve(self, request: int, max_length: int) -> None:
        """Lets a request grow to `max_length`, or raises MemoryError and changes nothing."""
        self._extents.grow(request, integer("max_length", max_length, 1, self.max_length))
        self._write_host_rows(request)

    def store_prompt(
        self, request: int, layer: int, k_nope: Any, k_rope: Any, start: int = 0
    ) -> None:
        """Stores the bf16 latents and RoPE values of a prompt's tokens from `start` on."""
        import torch

        self._extents.first_rows(request)
        device_pool, pools = self.pool(layer), self._state.pools
        length, count = self._prompt_lengths[request], len(k_nope)
        integer("len(k_nope)", count, 0, length - integer("start", start, 0, length))

        rows = torch.arange(count, device=self.device)
        staged = device_pool.new_empty(pools.shape(count))
        self._state.store(k_nope, k_rope, staged, rows)
        own = slice(position := self.layers.index(layer), position + 1)
        ops.transfer_cache_dsv4_mla(
            pools.addresses([staged]),
            pools.host_ptrs[own],
            rows,
            self._state.host_rows[request, start : start + count],
            item_size_bytes=pools.row_bytes if pools.layout == "linear" else None,
            dst_strides=pools.host_strides[own],
        )

        # A short prompt is on the GPU in full. A long one has only its newest tokens there.
        first_kept = 0 if length <= self.hot_buffer_size else length - self.queries
        skipped = max(first_kept - start, 0)
        if skipped < count:
            slot = min(first_kept, self.hot_buffer_size) + start + skipped - first_kept
            slots = self._state.slot_rows[request, slot : slot + count - skipped]
            self._state.store(k_nope[skipped:], k_rope[skipped:], device_pool, slots)

    @contextlib.contextmanager
    def step(
        self, requests: Any, lengths: Any, num_real_reqs: Any = None, *, side_stream: bool = True
    ) -> Iterator["Step"]:
        """One decode step, which a graph can capture. Leaving it backs up the new tokens.

        Args:
            requests: their numbers, integers [B] on the GPU. -1 is padding.
            lengths: their lengths with this step's tokens, likewise. A length never falls: only
                the last step's drafts can be replaced.
            num_real_reqs: int32 [1] on the GPU. Later rows of the batch are padding.
            side_stream: copy the rows of layers that reuse a selection on a second stream, while
                the selecting layer computes. False copies them at once with that layer's.
        """
        from jitney._kv_cache.step import Step

        self._state.pools.expect_nothing_lost()
        step = Step(self._state, requests, lengths, num_real_reqs, side_stream)
        try:
            yield step
        finally:
            step._wait_for_copies()
        step._back_up()

    def release(self, request: int) -> None:
        """Frees the request's number and its host rows, even if it then reports a lost token."""
        self._extents.release(request)
        del self._prompt_lengths[request]
        self._state.host_rows[request] = -1
        self._state.pools.expect_nothing_lost()

    def _start_compiling(self, model: Json) -> None:
        params = {
            "top_k": self.top_k,
            "hot_buffer_size": self.hot_buffer_size,
            "item_size_bytes": model["row_bytes"][0],
            "layout": model["layout"],
            "queries": self.queries,
            "policy": self.policy,
        }
        _native.kernel_create_op("hisparse_load", to_json(params))

    def _write_host_rows(self, request: int) -> None:
        import torch

        firsts = self._state.host_rows.new_tensor(self._extents.first_rows(request))
        rows = (
            firsts[:, None] + torch.arange(self._extents.extent_rows, device=self.device)
        ).flatten()
        self._state.host_rows[request, : len(rows)] = rows
