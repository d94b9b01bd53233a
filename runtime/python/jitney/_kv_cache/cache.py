"""A whole HiSparse KV cache for an engine of your own. See docs/guide/own_engine.md."""

import contextlib
import math
import os
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from jitney import _native
from jitney._convert import refusal, to_json
from jitney._errors import Error
from jitney._types import Path

if TYPE_CHECKING:
    from jitney._kv_cache.step import Step


class Status(NamedTuple):
    """`slots` is by request number. `hits` and `misses` are by each group's first layer."""

    free_requests: int
    free_host_tokens: int
    free_index_tokens: int
    slots: list[int]
    broken: list[int]
    """The requests that a wrong length has broken, and which can only be released."""
    hits: dict[int, int]
    misses: dict[int, int]


def _bounds(name: str, span: range | slice) -> tuple[int, int]:
    if not isinstance(span, range | slice) or span.step not in (None, 1) or span.stop is None:
        raise refusal(name, f"expected a range with an end and a step of 1, got {span!r}")
    if span.stop < 0:  # which Python would count from the end
        raise refusal(name, f"expected an end of 0 or more, got {span!r}")
    return span.start or 0, span.stop


class SparseKVCache:
    """A model's KV cache in pinned host memory, with each request's hot rows on the GPU.

    It needs PyTorch, and works on the current stream. No call waits for the GPU. One that finds no
    room raises MemoryError, and changes nothing. The GPU checks every length that it is given, and
    a later call raises what it refused.

    Args:
        config: the model's config.json, its folder, or its contents as a dict.
        max_requests: how many can be admitted at a time, parked ones included.
        max_length: the most tokens that a request can have, drafts included. Here and in
            all lengths, DeepSeek-V4 counts its compressed entries.
        host_tokens: the size of the host pool; by default enough for all requests.
        hot_buffer_size: the fewest slots of a running request; by default (queries + 1) * top_k.
        queries: the tokens that a step adds to each request.
        policy: which slots the misses take, "lru" or "frequency".
        gpu_bytes: all of its GPU memory. Requests share the slots that are free. By default there
            are `hot_buffer_size` of them for each of `max_requests`.
        dtype: of the rows, "fp8" or "bf16".
        scale_format: "fp32" or "ue8m0"; by default ue8m0 from sm_100 on, and else the model's.
        layers: a pipeline stage's range of layers.
        index_keys: also keep the indexer's keys, on the GPU. True stores their scales as "fp32",
            but is refused on sm_10x, where your DeepGEMM may read "mxfp8" instead.
        index_tokens: the size of their pools; by default `host_tokens`.
        extent_tokens: the unit in which pools are handed out and shared; by default 4096.
        host_memory: given a size, returns that many zeros as a uint8 tensor that starts a page.
        rank, ranks: of the tensor-parallel ranks that share that memory, and make the same calls.
        timeout: the seconds after which a rank that has not made a call is a fault; by default 300.
    """

    def __init__(
        self,
        config: Path | Mapping[str, Any],
        *,
        max_requests: int,
        max_length: int,
        host_tokens: int | None = None,
        hot_buffer_size: int | None = None,
        queries: int = 1,
        policy: Literal["lru", "frequency"] = "lru",
        device: Any = "cuda",
        gpu_bytes: int | None = None,
        dtype: Literal["fp8", "bf16"] = "fp8",
        scale_format: Literal["fp32", "ue8m0"] | None = None,
        layers: range | None = None,
        index_keys: bool | Literal["fp32", "mxfp8"] = False,
        index_tokens: int | None = None,
        extent_tokens: int | None = None,
        host_memory: Callable[[int], Any] | None = None,
        rank: int = 0,
        ranks: int = 1,
        timeout: float | None = None,
    ) -> None:
        from jitney._kv_cache.memory import allocate, view

        options = (
            *(
                (None, to_json(config))
                if isinstance(config, Mapping)
                else (os.fsdecode(config), None)
            ),
            *(max_requests, max_length, queries),
            *((0, None) if layers is None else _bounds("layers", layers)),
            *(host_tokens, extent_tokens, hot_buffer_size, gpu_bytes, index_tokens),
            str(index_keys),
            *(dtype, scale_format, policy, rank, ranks),
            None if timeout is None else math.ceil(1000 * timeout),
        )
        host_size, gpu_size = _native.kv_sizes(*options)
        memory = allocate(gpu_size, device)
        on_host = None if host_memory is None else host_memory(host_size)
        self._handle = _native.kv_create(*options, memory.new_empty(0), on_host, memory)

        info = _native.kv_describe(self._handle)
        self.max_requests, self.max_length = max_requests, max_length
        self.queries, self.policy, self.device = queries, policy, memory.device
        self.top_k: int = info["top_k"]
        self.hot_buffer_size: int = info["hot_buffer_size"]
        self.layers: list[int] = [number for number, *_ in info["layers"]]
        """The layers that it keeps: those that select, or reuse a selection."""
        self.counters = view(memory, *info["counters"])
        """Hits, misses, overflows and invalid entries, of requests that outgrew their slots."""
        self.block_table = info["block_table"] and view(memory, *info["block_table"])
        """int32: each request's pages of index keys. The last row is for the request -1."""

        self._row_bytes, self._row_values = info["row_bytes"], info["row_values"]
        self._pools = {number: view(memory, *pool) for number, _, pool, _ in info["layers"]}
        self._keys = {number: view(memory, *keys) for number, _, _, keys in info["layers"] if keys}
        firsts: dict[int, int] = {}
        self._selecting_layer = {n: firsts.setdefault(group, n) for n, group, *_ in info["layers"]}
        self._selecting_layers = [*firsts.values()]
        self._prompt_starts: dict[int, int] = {}
        self._in_step = False

    def pool(self, layer: int) -> Any:
        """The layer's rows on the GPU, of which the last page of 64 is zeros.

        They are uint8 [rows, 656 or 528], bf16 [rows, 576 or 512], or DeepSeek-V4's [pages, 37440].
        """
        return self._pools[self._kept(layer)]

    def index_keys(self, layer: int) -> Any:
        """The layer's index keys: uint8 [pages, 64 * 132], as DeepGEMM's paged logits read them."""
        if layer not in self._keys:
            raise refusal(
                "layer", f"expected one with index keys, of {[*self._keys]}, got {layer!r}"
            )
        return self._keys[layer]

    def selects(self, layer: int) -> bool:
        """Whether its load takes a selection. Otherwise it reuses an earlier layer's."""
        return self._selecting_layer[self._kept(layer)] == layer

    def status(self) -> Status:
        """What is free, and the counts up to the last step that has ended on the GPU."""
        requests, host, index, slots, broken, *counts = _native.kv_status(
            self._handle, self.max_requests
        )
        firsts = self._selecting_layers
        hits, misses = (dict(zip(firsts, of_groups, strict=True)) for of_groups in counts)
        return Status(requests, host, index, slots, broken, hits, misses)

    def admit(self, prompt_length: int, max_length: int | None = None) -> int:
        """Returns the number of a new request, whose prompt must then be stored in every layer.

        It reserves room for `max_length` tokens, by default the cache's.
        """
        request = _native.kv_admit(self._handle, prompt_length, max_length)
        self._prompt_starts[request] = 0
        return request

    def reserve(self, request: int, max_length: int) -> None:
        """Lets a request grow to `max_length`."""
        _native.kv_reserve(self._handle, request, max_length)

    def extend(self, request: int, length: int, new_length: int) -> None:
        """Adds a prompt from `length` to `new_length`, which must then be stored in every layer.

        `length` may leave out tokens of the last step, such as rejected drafts.
        """
        _native.kv_extend(self._handle, request, length, new_length)
        self._prompt_starts[request] = length

    def store_prompt(
        self,
        request: int,
        layer: int,
        k_nope: Any,
        k_rope: Any,
        start: int | None = None,
        *,
        index_key: Any = None,
    ) -> None:
        """Stores a prompt's bf16 latents, RoPE values and index keys, or a chunk of them.

        `start` is the first one's position in the request; by default that of the prompt's first.
        """
        start = self._prompt_starts.get(request, 0) if start is None else start
        _native.kv_store_prompt(
            self._handle, request, start, layer, k_nope, k_rope, index_key, None
        )

    def truncate(self, request: int, length: int) -> None:
        """Drops the tokens from `length` on. It needs room to copy extents that a fork shares."""
        _native.kv_truncate(self._handle, request, length)

    def fork(self, request: int, length: int, max_length: int | None = None) -> int:
        """Returns a new request that shares the first `length` tokens, which no step may replace.

        It reserves room for `max_length` tokens, by default as many as its parent has.
        """
        return _native.kv_fork(self._handle, request, length, max_length)

    def park(self, request: int, length: int) -> None:
        """Frees all of the request's GPU memory, until `resume`. It keeps its number."""
        _native.kv_park(self._handle, request, length)

    def resume(self, request: int) -> None:
        """Lets a parked request go on."""
        _native.kv_resume(self._handle, request)

    def release(self, request: int) -> None:
        """Frees the request's number and its memory, even if it then raises an earlier fault."""
        _native.kv_release(self._handle, request)

    def read(self, request: int, layer: int, tokens: Any, *, raw: bool = False) -> Any:
        """Reads stored tokens from the host: a range of them, or a tensor in which -1 gives zeros.

        Each is its latent and RoPE values in bf16, or with `raw` its row's bytes.
        """
        if hasattr(tokens, "shape"):
            return self._read(layer, tokens.shape, raw, request, 0, tokens.flatten(), None)
        start, stop = _bounds("tokens", tokens)
        return self._read(layer, [max(stop - start, 0)], raw, request, start, None, None)

    def read_rows(self, layer: int, rows: Any, *, raw: bool = False) -> Any:
        """Likewise from the layer's pool, for the rows of a load. A graph can capture it."""
        return self._read(layer, rows.shape, raw, 0, 0, None, rows.flatten())

    @contextlib.contextmanager
    def step(
        self, requests: Any, lengths: Any, num_real_reqs: Any = None, *, side_stream: bool = True
    ) -> Iterator["Step"]:
        """One decode step, which a graph can capture. Leaving it backs up the new tokens.

        An exception abandons it, and the next step must then repeat its lengths.

        Args:
            requests: their numbers, integers [B] on the GPU. -1 is padding.
            lengths: their lengths with this step's tokens, likewise. Each leaves no gap, and
                replaces only tokens of the request's last step.
            num_real_reqs: int32 [1] on the GPU. Later rows of the batch are padding.
            side_stream: copy the rows of layers that reuse a selection on a second stream, while
                the selecting layer computes. False copies them at once with that layer's.
        """
        from jitney._kv_cache.step import Step

        if self._in_step:
            raise Error("a step of this cache is open: run its micro-batches as parts of it")
        _native.kv_begin(self._handle, requests, lengths, num_real_reqs, side_stream)
        self._in_step = True
        try:
            yield Step(self, len(requests))
        except BaseException:
            with contextlib.suppress(Error):  # a capture that has failed refuses this too
                _native.kv_abandon(self._handle)
            raise
        finally:
            self._in_step = False
        _native.kv_end(self._handle)

    def _kept(self, layer: int) -> int:
        if layer not in self._pools:
            raise refusal(
                "layer", f"expected one with a selection, of {self.layers}, got {layer!r}"
            )
        return layer

    def _read(self, layer: int, shape: Any, raw: bool, *source: Any) -> Any:
        import torch

        dtype, width = (torch.uint8, self._row_bytes) if raw else (torch.bfloat16, self._row_values)
        out = torch.empty(*shape, width, dtype=dtype, device=self.device)
        _native.kv_read(self._handle, layer, out.view(-1, width), *source)
        return out
