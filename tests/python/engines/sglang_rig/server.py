"""What SGLang's scheduler does to the coordinator, with random selections in place of a model."""

import hashlib
from types import SimpleNamespace

import torch
from sglang.srt.managers.hisparse_coordinator import HiSparseCoordinator
from sglang.srt.managers.scheduler_components.request_list import IndexedReqList, ListKind
from sglang.srt.mem_cache.memory_pool import ReqToTokenPool

PADDING = 2  # rows of the batch


class Request:
    def __init__(self, number, length):
        self.rid, self.extend_end = str(number), length
        self.owner_list, self.hisparse_staging = None, False
        self.kv = SimpleNamespace(req_pool_idx=None, holds_kv=False, kv_allocated_len=length)


class Server:
    """Serves `batch` requests at a time. `shared` says which layers reuse a selection."""

    def __init__(self, cache, device, batch, context, top_k, slots, shared, drafts):
        self.cache, self.device, self.batch, self.shared = cache, device, batch, shared
        self.drafts, self.queries = drafts, drafts or 1
        self.table = ReqToTokenPool(batch + PADDING, context, device, False)
        self.coordinator = HiSparseCoordinator(
            self.table, cache.allocator, top_k, slots, device, torch.distributed.group.WORLD,
            shared_index_layers=shared, num_draft_tokens=drafts,
        )  # fmt: skip

        rows, entries = context // cache.tokens_per_row, top_k // cache.rows_per_entry
        row_bytes = cache.read(0, self.longs([0])).shape[1]
        self.written = self.zeros(len(shared), batch, rows, row_bytes, dtype=torch.uint8)
        self.scores = torch.randn(
            len(shared), batch, 1, rows // cache.rows_per_entry, device=device
        )

        # A graph's inputs and output.
        self.state_rows = self.zeros(batch + PADDING, dtype=torch.int64)
        self.visible = self.zeros(batch + PADDING, self.queries) + 1
        self.selections = self.zeros(len(shared), batch + PADDING, self.queries, entries)
        self.found = self.zeros(len(shared), batch + PADDING, self.queries, top_k)

        self.rows_checked = self.rows_wrong = 0
        self.state, self.stored = hashlib.sha256(), hashlib.sha256()

    def zeros(self, *shape, dtype=torch.int32):
        return torch.zeros(shape, dtype=dtype, device=self.device)

    def longs(self, values):
        return torch.tensor(values, dtype=torch.int64, device=self.device)

    def forward(self):
        for layer, selection in enumerate(self.selections):
            selection = selection if self.drafts else selection[:, 0]
            inputs = self.state_rows, self.visible.flatten(), selection, layer
            self.found[layer] = self.cache.swap_in(self.coordinator, *inputs).view_as(self.found[0])

    def capture(self):
        self.forward()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            self.forward()
        self.forward = graph.replay

    def admit(self, lengths, is_from_prefill_server):
        self.requests = [Request(*numbered) for numbered in enumerate(lengths)]
        self.lengths = self.longs(lengths)
        for number, request in enumerate(self.requests):
            (self.state_rows[number],) = self.table.alloc([request])
            is_direct = is_from_prefill_server(request.extend_end)
            (self.receive if is_direct else self.prefill)(number, request)
        self.coordinator.num_real_reqs.fill_(self.batch)

    def extend(self, allocate, request, start, end):
        tokens = self.table.req_to_token[request.kv.req_pool_idx]
        before, after = self.longs([start]), self.longs([end])
        last = tokens[start - 1 : start].long() if start else self.longs([-1])
        tokens[start:end] = allocate(before, before.cpu(), after, after.cpu(), last, end - start)
        request.kv.kv_allocated_len = end

    def prefill(self, number, request):
        self.extend(self.cache.allocator.alloc_extend, request, 0, request.extend_end)
        positions = torch.arange(request.extend_end, device=self.device)
        self.store(torch.full_like(positions, number), positions)
        self.coordinator.admit_request_into_staging(request)
        self.coordinator.write_staging_stream.synchronize()
        assert self.coordinator.move_ready_reqs(IndexedReqList(ListKind.DECODING)) == [request]

    def receive(self, number, request):
        """The rows arrive in the host's pool, and none is on the GPU."""
        coordinator, length = self.coordinator, request.extend_end
        self.extend(self.cache.allocator.alloc_logical_only, request, 0, length)
        tables = coordinator.req_to_host_pool, coordinator.req_to_host_pool_allocated_len
        host = coordinator.mem_pool_host
        rows = host.alloc_paged_token_slots(*tables, request.kv.req_pool_idx, 0, length).cpu()
        for pool, written in zip(host.kv_buffer, self.written, strict=True):
            pool.view(torch.uint8)[rows, 0] = written[number, :length].random_(256).cpu()
        coordinator.admit_request_direct(request)

    def locations(self, numbers, positions):
        return self.table.req_to_token[self.state_rows[numbers], positions].long()

    def store(self, numbers, positions):
        ratio = self.cache.tokens_per_row
        ends_a_row = positions % ratio == ratio - 1
        numbers, positions = numbers[ends_a_row], positions[ends_a_row]
        locations = self.locations(numbers, positions) // ratio
        rows = self.cache.allocator.full_to_hisparse_device_index_mapping[locations]
        for layer, written in enumerate(self.written if len(rows) else []):
            ending = self.cache.write(layer, locations)
            written[numbers, positions // ratio] = stored = self.cache.read(layer, rows)
            self.rows_wrong += int((stored[:, -ending.shape[1] :] != ending).any(1).sum())

    def step(self):
        numbers = torch.arange(self.batch, device=self.device)[:, None].expand(-1, self.queries)
        positions = self.lengths[:, None] + torch.arange(self.queries, device=self.device)
        verify = self.place_drafts(numbers, positions) if self.drafts else self.place_new_tokens()
        self.store(numbers.flatten(), positions.flatten())
        self.select(visible=(positions + 1) // self.cache.tokens_per_row)
        self.forward()
        self.check()
        accepted = torch.randint_like(self.lengths, self.queries) + 1
        if self.drafts:
            self.coordinator.commit_spec_accept_lens(verify, accepted)
        self.lengths = self.lengths + accepted

    def place_new_tokens(self):
        rows, lengths = self.state_rows[: self.batch], self.lengths + 1
        last = self.table.req_to_token[rows, self.lengths - 1].long()
        locations = self.cache.allocator.alloc_decode(lengths, lengths.cpu(), last)
        self.table.req_to_token[rows, self.lengths] = locations.int()
        for request in self.requests:
            request.kv.kv_allocated_len += 1
        self.coordinator.map_last_loc_to_buffer(lengths, locations, rows, lengths.cpu(), rows.cpu())
        self.coordinator.wait_for_pending_backup()

    def place_drafts(self, numbers, positions):
        for request, end in zip(self.requests, (self.lengths + self.drafts).tolist(), strict=True):
            if end > (start := request.kv.kv_allocated_len):
                self.extend(self.cache.allocator.alloc_logical_only, request, start, end)
        verify = SimpleNamespace(
            reqs=self.requests,
            req_pool_indices=self.state_rows[: self.batch],
            out_cache_loc=self.locations(numbers, positions).flatten(),
            seq_lens=self.lengths,
            forward_mode=SimpleNamespace(is_idle=lambda: False),
        )
        self.coordinator.prepare_spec_verify(verify)
        return verify

    def select(self, visible):
        """Scores drift from step to step, and the newest entry always wins, so it comes first."""
        self.visible[: self.batch] = visible
        newest = (visible[..., None] - 1) // self.cache.rows_per_entry
        age = newest - torch.arange(self.scores.shape[-1], device=self.device)
        self.scores = 0.9 * self.scores + 0.4 * torch.randn_like(self.scores)
        # The queries of odd requests disagree so much that a long one's selections outgrow H.
        spread = self.longs([1, 50] * self.batch)[: self.batch, None, None] / 5
        for layer, scores in enumerate(self.scores):
            if not self.shared[layer]:
                scores = scores + spread * torch.randn(age.shape, device=self.device)
                scores = (scores + 1000 * (age < self.queries)).masked_fill(age < 0, -torch.inf)
                best, entries = scores.topk(self.selections.shape[-1])
            self.selections[layer, : self.batch] = entries.masked_fill(best.isinf(), -1)

    def check(self):
        size = self.cache.rows_per_entry
        entries = self.selections[:, : self.batch, :, :, None].long()
        tokens = (entries * size + torch.arange(size, device=self.device)).flatten(-2)
        exists = (tokens >= 0) & (tokens < self.visible[: self.batch, :, None])
        for layer, (found, valid) in enumerate(
            zip(self.found[:, : self.batch], exists, strict=True)
        ):
            rows = found[valid].long()
            expected = self.written[layer, valid.nonzero()[:, 0], tokens[layer][valid]]
            differs = (self.cache.read(layer, rows) != expected).any(1) | (rows < 0)
            self.rows_wrong += int(differs.sum() + (found[~valid] != -1).sum())
            self.rows_checked += len(rows)
        coordinator = self.coordinator
        if not self.drafts:  # there, SGLang's own slots depend on a race
            for table in self.found, coordinator.req_device_buffer_tokens, coordinator.lru_slots:
                self.state.update(table.cpu().numpy())

    def release(self):
        self.stored.update(self.written.cpu().numpy())
        for request in self.requests:
            self.coordinator.release_request(request)
            tokens = self.table.req_to_token[request.kv.req_pool_idx, : request.kv.kv_allocated_len]
            self.cache.allocator.logical_attn_allocator.free(tokens.long())
            self.table.free_rows([request.kv.req_pool_idx])
