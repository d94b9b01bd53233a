"""vLLM's own HiSparse runtime, with the plugin and without it, step by step on the same work."""

import functools
import importlib.util
import random
import subprocess
import sys
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not importlib.util.find_spec("vllm"), reason="needs vLLM"),
]

TOP_K, PAGE, ROW, LAYERS, REQUESTS, PAGES = 2048, 64, 656, 2, 10, 256
BLOCK_ROWS = LAYERS * PAGE + 5  # so that a block is not a whole number of pages
HOST_BLOCKS = 1 + REQUESTS * PAGES
RESIDENT = 40  # the most pages that a request has on the GPU


@functools.cache
def hisparse():
    from vllm.plugins import load_general_plugins

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JITNEY_ENGINES", "vllm")
        load_general_plugins()
    return importlib.import_module("vllm.v1.hisparse.runtime")


def ints(*shape, value=0):
    return torch.full(shape, value, dtype=torch.int32, device="cuda")


class Scheduler:
    """What both workers share: the host pool, the tables and the batch, all at fixed addresses."""

    def __init__(self, queries):
        torch.manual_seed(queries)
        self.random = random.Random(queries)
        self.queries, self.slots = queries, (queries + 1) * TOP_K
        self.truth = torch.randint(256, (LAYERS, HOST_BLOCKS, PAGE, ROW), device="cuda").byte()
        pool, self.registered = hisparse().allocate_pinned_host_pool(self.truth.numel())
        self.host = pool.view(torch.uint8).view_as(self.truth).copy_(self.truth)
        self.blocks = 1 + REQUESTS * (self.slots // PAGE + RESIDENT)
        own = (1 + torch.randperm(self.blocks - 1)).int().cuda().view(REQUESTS, -1)
        self.spare_blocks, self.slot_blocks = own[:, :RESIDENT], own[:, RESIDENT:]
        self.host_blocks = (1 + torch.randperm(HOST_BLOCKS - 1)).int().cuda().view(REQUESTS, -1)
        # One request is short, and all its pages stay on the GPU. Another has fewer than K tokens.
        self.pages = [RESIDENT, 20, *[PAGES] * (REQUESTS - 2)]
        self.scores = torch.rand(REQUESTS, PAGES * PAGE, device="cuda")

        self.resident_table = ints(REQUESTS, PAGES)
        self.source_table = ints(REQUESTS, PAGES)
        self.hot_table = ints(REQUESTS, self.slots // PAGE)
        self.state_rows = ints(REQUESTS, value=-1)
        self.request_ids, self.real_rows = ints(REQUESTS * queries), ints(1)
        self.selected = ints(REQUESTS * queries, TOP_K + 8)[:, :TOP_K]

    def recycle(self):
        """Two requests trade some host blocks, which get new bytes. Returns their sorted rows."""
        pair, pages = self.random.sample(range(REQUESTS), 2), slice(0, PAGES, 3)
        blocks = self.host_blocks[pair, pages] = self.host_blocks[pair[::-1], pages]
        blocks = blocks.flatten().long()
        self.truth[:, blocks] += 1
        self.host[:, blocks.cpu()] = self.truth[:, blocks].cpu()
        return (blocks[:, None] * PAGE + torch.arange(PAGE).cuda()).flatten().sort().values.int()

    def move_pages(self):
        self.resident_table.zero_()
        for state_row, count in enumerate(self.pages):
            some = self.random.sample(range(count - 2), self.random.randrange(12))
            pages = list(range(count)) if state_row == 0 else [*some, count - 2, count - 1]
            self.resident_table[state_row, pages] = self.spare_blocks[state_row, : len(pages)]

    def schedule(self):
        """Returns the state row of each real query."""
        batch = self.random.sample(range(REQUESTS), self.random.choice([1, 2, 5, REQUESTS]))
        counts = [self.random.randint(1, self.queries) for _ in batch]
        ids = [request for request, count in enumerate(counts) for _ in range(count)]
        self.state_rows.fill_(-1)[: len(batch)] = torch.tensor(batch)
        self.source_table[: len(batch)] = self.host_blocks[batch]
        self.source_table[:, -1] = 0  # the newest page is not on the host yet
        self.hot_table[: len(batch)] = self.slot_blocks[batch]
        self.request_ids.zero_()[: len(ids)] = torch.tensor(ids)
        self.real_rows.fill_(len(ids))

        self.scores += 0.1 * torch.randn_like(self.scores)
        self.scores *= 0.9
        owners = self.state_rows[self.request_ids].long()
        lengths = PAGE * torch.tensor(self.pages, device="cuda")[owners, None]
        scores = self.scores[owners] + 0.03 * torch.randn_like(self.scores[owners])
        scores[torch.arange(PAGES * PAGE, device="cuda") >= lengths] = -torch.inf
        tokens = scores.topk(TOP_K).indices
        self.selected.copy_(torch.where(tokens < lengths, tokens, -1))
        return owners[: len(ids)]


class Worker:
    """A layer that selects and one that shares its selection, on a slab of their own."""

    def __init__(self, scheduler, with_plugin):
        vllm, self.scheduler = hisparse(), scheduler
        config = vllm.ResolvedHiSparseConfig(TOP_K, scheduler.slots, scheduler.queries * TOP_K)
        self.slab = torch.zeros(scheduler.blocks * BLOCK_ROWS, ROW, dtype=torch.uint8).cuda()
        self.layers, self.group = [], None
        for layer in range(LAYERS):
            runtime = vllm.HiSparseRuntime(
                config, REQUESTS, ROW, torch.uint8, "cuda:0", len(scheduler.selected), self.group
            )
            self.group, handle = runtime.index_group, vllm.HiSparseCacheHandle(runtime)
            view = {
                "raw_tensor": self.slab.view(-1),
                "byte_offset": layer * PAGE * ROW,
                "block_stride": BLOCK_ROWS * ROW,
                "num_blocks": scheduler.blocks,
                "block_size": PAGE,
            }
            handle.bind_cache(**view, block_table=scheduler.resident_table, slot_mapping=None)
            runtime.bind_hot_cache(**view, block_table=scheduler.hot_table)
            runtime.bind_source_cache(
                scheduler.host[layer], registered_host_pool=scheduler.registered
            )
            runtime.request_state_indices = scheduler.state_rows
            if not with_plugin:
                runtime.cache_ops = torch.ops._C_cache_ops
            self.layers.append(handle)
        self.invalidate = vllm.HiSparseSlotInvalidator(scheduler.state_rows)
        self.graph = None

    def write_resident_pages(self):
        resident = self.scheduler.resident_table > 0
        for handle, truth in zip(self.layers, self.scheduler.truth, strict=True):
            blocks = self.scheduler.resident_table[resident]
            handle.view.cache[blocks] = truth[self.scheduler.host_blocks[resident]]

    def forward(self, rows, prefetch=True):
        scheduler = self.scheduler
        for handle in self.layers:
            handle.runtime.begin_forward()
            handle.prefetch_decode_group = prefetch
            handle.swap_in(
                scheduler.request_ids,
                scheduler.source_table,
                scheduler.selected[:rows],
                block_size=PAGE,
                num_valid_rows=scheduler.real_rows,
                return_valid_counts=True,
            )

    def replay(self):
        if self.graph is None:
            self.graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graph):
                self.forward(len(self.scheduler.selected))
        self.graph.replay()

    def state(self, rows):
        shared = self.group.shared_topk
        planned = torch.arange(TOP_K, device="cuda") < shared.swap_counts[:rows, None]
        return {
            "tags": self.group.device_global_indices,
            "order": self.group.lru_slots,
            "results": shared.device_topk_rows[:rows],
            "attention's results": shared.physical_topk_indices[:rows],
            "valid counts": shared.valid_topk_counts[:rows],
            "plan counts": shared.swap_counts[:rows],
            "plan sources": shared.swap_host_physical_rows[:rows][planned],
            "plan destinations": shared.swap_device_physical_rows[:rows][planned],
            "statistics": self.group.swap_stats.view(torch.int64),
        }

    def check_bytes(self, owners):
        scheduler = self.scheduler
        tokens = scheduler.selected[: len(owners)].long()
        results = self.group.shared_topk.physical_topk_indices[: len(owners)]
        assert torch.equal(results >= 0, tokens >= 0)
        blocks = scheduler.host_blocks[owners].gather(1, tokens.clamp(min=0) // PAGE)
        for layer, truth in enumerate(scheduler.truth):
            wanted = truth[blocks[tokens >= 0], tokens[tokens >= 0] % PAGE]
            assert torch.equal(self.slab[results[tokens >= 0] + layer * PAGE], wanted)


@pytest.mark.parametrize("queries", [1, 3, 4])
def test_the_runtime_keeps_its_results_and_state(queries):
    scheduler = Scheduler(queries)
    ours, theirs = workers = Worker(scheduler, True), Worker(scheduler, False)
    for step in range(60):
        recycled = scheduler.recycle() if step % 7 == 6 else None
        scheduler.move_pages()
        owners = scheduler.schedule()
        in_graph = step % 3 == 2
        rows = len(scheduler.selected) if in_graph else len(owners) + step % 2
        rows = min(rows, len(scheduler.selected))
        written = scheduler.host_blocks[owners, step].long() * PAGE + step % PAGE
        for worker in workers:
            leader = worker.layers[0].runtime
            if recycled is not None:
                leader.invalidate_sorted_slots(recycled, torch.arange(REQUESTS).cuda())
            worker.write_resident_pages()
            if in_graph:
                worker.replay()
            else:
                worker.forward(rows, prefetch=step % 3 == 0)
            worker.invalidate([leader], written, scheduler.request_ids)
            worker.check_bytes(owners)
        expected = theirs.state(rows)
        for name, tensor in ours.state(rows).items():
            assert torch.equal(tensor, expected[name]), f"{name} in step {step}"

    hisparse().release_pinned_state([scheduler.registered])
    assert expected["statistics"][1] > REQUESTS * scheduler.slots // 2
    from jitney.engines.vllm import PLUGIN

    assert [(hook.served > 0, hook.declined) for hook in PLUGIN.hooks] == [(True, {})] * 2


def overflow():
    scheduler = Scheduler(1)
    worker = Worker(scheduler, True)
    scheduler.state_rows[0] = 5
    scheduler.source_table[0] = scheduler.host_blocks[5]
    scheduler.hot_table[0] = scheduler.slot_blocks[5]
    scheduler.selected[:2] = torch.arange(2 * TOP_K).view(2, -1)
    for rows in 1, 2:
        scheduler.real_rows.fill_(rows)
        worker.forward(rows)
        worker.invalidate([worker.layers[0].runtime], ints(1).long(), scheduler.request_ids)
        torch.cuda.synchronize()
        print("served", rows, flush=True)


def test_too_large_a_selection_stops_the_worker():
    command = [sys.executable, "-c", f"import {Path(__file__).stem} as t; t.overflow()"]
    result = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    assert result.returncode != 0
    assert "served 1" in result.stdout
    assert "served 2" not in result.stdout
    assert "selected more rows than it has slots for" in result.stdout + result.stderr
