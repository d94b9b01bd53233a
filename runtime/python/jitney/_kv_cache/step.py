"""One decode step of a SparseKVCache."""

from typing import Any

import torch
from torch import Tensor

from jitney._errors import Error
from jitney._kv_cache.pools import Group
from jitney._kv_cache.state import State
from jitney._ops import functions as ops
from jitney._ops.faults import ignore_faults
from jitney._ops.scratch import plan_for, workspace_for


class Step:
    """Store each layer's new rows, and then load its selection, in the order of the layers."""

    def __init__(
        self,
        state: State,
        requests: Tensor,
        lengths: Tensor,
        num_real_reqs: Tensor | None,
        side_stream: bool,
    ) -> None:
        for name, vector in ("requests", requests), ("lengths", lengths):
            if vector.shape != (len(requests),) or vector.is_floating_point():
                got = f"{vector.dtype} {list(vector.shape)}"
                raise ValueError(f"{name}: expected {len(requests)} integers, got {got}")
        self._state = state
        self._batch: dict[str, Any] = {
            "req_pool_indices": requests,
            "seq_lens": lengths,
            "num_real_reqs": num_real_reqs,
            "device_buffer_locs": state.slot_rows,
            "host_cache_locs": state.host_rows,
            "item_size_bytes": state.pools.row_bytes,
            "hot_buffer_size": state.hot_buffer_size,
        }
        self.locations = self._locate_new_tokens(requests, lengths, num_real_reqs)
        """The device row of each of the B Q new tokens, or -1: for a store of your own."""

        batch, columns = len(requests), state.queries * state.top_k
        self._workspace = workspace_for(requests, batch * columns)
        self._plan: dict[str, Any] = plan_for(requests, batch, columns)
        self._loaded: tuple[Group, Tensor] | None = None
        self._side_stream = state.side_stream if side_stream else None
        self._copying_on: torch.cuda.Stream | None = None

    def store(
        self, layer: int, k_nope: Tensor, k_rope: Tensor, where: Tensor | None = None
    ) -> None:
        """Stores the new tokens' bf16 latents and RoPE values, [B Q, width] each.

        `where` is bool [B], for a compressed cache, to which not every step adds an entry.
        """
        if where is not None and self._state.queries > 1:
            raise ValueError("where: expected none with drafts, whose slots move with the length")
        locations = self.locations if where is None else torch.where(where, self.locations, -1)
        self._state.store(k_nope, k_rope, self._state.pools.on_device(layer), locations)

    def load(self, layer: int, tokens: Tensor | None = None) -> Tensor:
        """Brings the selected tokens to the GPU, and returns their rows in `cache.pool(layer)`.

        `tokens` is int32 [B, K], or [B, Q, K]. A layer that reuses a selection gives none.
        """
        group, position = self._state.pools.place_of(layer)
        if (tokens is None) != (position > 0):
            wanted = "none, as it reuses a selection" if position else "its selection, got None"
            raise ValueError(f"tokens: for layer {layer}, expected {wanted}")
        self._wait_for_copies()
        if tokens is not None:
            self._loaded = group, self._swap_in(group, tokens)
        if self._loaded is None or self._loaded[0] is not group:
            raise Error(
                f"layer {layer} reuses the selection of layer {group.layers[0]}: load that first"
            )
        return self._loaded[1]

    def _locate_new_tokens(self, requests: Tensor, lengths: Tensor, real: Tensor | None) -> Tensor:
        state = self._state
        valid = (requests >= 0) & (requests < len(state.slot_rows)) & (lengths >= state.queries)
        if real is not None:
            valid &= torch.arange(len(requests), device=state.pools.device) < real
        first_slots = (lengths - state.queries).clamp(max=state.hot_buffer_size)
        firsts = torch.where(
            valid, torch.add(first_slots, requests, alpha=state.slot_rows.shape[1]), -state.queries
        )
        if state.queries == 1:
            return firsts
        drafts = torch.arange(state.queries, device=state.pools.device)
        return (firsts[:, None] + drafts).clamp_(min=-1).flatten()

    def _swap_in(self, group: Group, tokens: Tensor) -> Tensor:
        state, batch = self._state, len(self._batch["req_pool_indices"])
        shape = [batch, state.top_k] if state.queries == 1 else [batch, state.queries, state.top_k]
        if list(tokens.shape) not in (shape, [batch, state.queries, state.top_k]):
            raise ValueError(f"tokens: expected the shape {shape}, got {list(tokens.shape)}")
        side = self._side_stream if len(group.layers) > 1 else None
        now = 1 if side else len(group.layers)
        is_dsv4 = state.pools.layout == "dsv4"
        load: Any = (
            ops.load_cache_to_device_buffer_dsv4_mla
            if is_dsv4
            else ops.load_cache_to_device_buffer_mla
        )
        rows = tokens.new_empty(tokens.shape)
        load(
            **self._batch,
            **self._plan,
            top_k_tokens=tokens,
            top_k_device_locs=rows,
            device_buffer_tokens=state.tags[group.number],
            lru_slots=state.policy_state[group.number],
            host_cache=group.host[:now],
            device_buffer=group.device[:now],
            num_layers=now,
            num_top_k=state.top_k,
            counters=state.counters,
            always_report=True,
            workspace=self._workspace,
            policy=state.policy,
        )
        if side:
            side.wait_stream(torch.cuda.current_stream(state.pools.device))
            self._copying_on = side
            # The load's own fault must wait: its tags already count on these copies.
            with torch.cuda.stream(side), ignore_faults():
                ops.copy_cache_planned_mla(
                    **self._plan,
                    num_real_reqs=None,
                    host_cache=group.host[1:],
                    device_buffer=group.device[1:],
                    num_layers=len(group.layers) - 1,
                    item_size_bytes=state.pools.row_bytes,
                    is_dsv4_layout=is_dsv4,
                )
        return rows

    def _wait_for_copies(self) -> None:
        if self._copying_on:
            torch.cuda.current_stream(self._state.pools.device).wait_stream(self._copying_on)
        self._copying_on = None

    def _back_up(self) -> None:
        """One request's fault must not cost the others their tokens. `lost` reports for this op."""
        pools = self._state.pools
        with ignore_faults():
            ops.back_up_new_tokens(
                **self._batch,
                device_ptrs=pools.device_ptrs,
                host_ptrs=pools.host_ptrs,
                host_strides=pools.host_strides,
                queries=self._state.queries,
                lost=pools.lost,
                device_rows=pools.device_rows,
                host_rows=pools.host_rows,
                layout=pools.layout,
            )
