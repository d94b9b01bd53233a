"""Eight emulated decoder layers, with their KV cache resident on the GPU or in a SparseKVCache.

A layer reads 600 MB of weights through cuBLAS and every index key, and runs SGLang's top-k and
FlashMLA's sparse decode. The scores are made up, so that the top-k finds recorded selections.
"""

import dataclasses
import functools
import importlib.util
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import jitney
import peer
from timer import Work, as_graph, time_once
from traces import TRACE_TOKENS, JoinedTraces
from workload import HOT_BUFFER_SIZE, PAGE_TOKENS, ROW_BYTES, TOP_K, Random, pinned_pools

LAYERS, HIDDEN_SIZE, WEIGHT_BYTES, KEY_BYTES = 8, 7168, 600_000_000, 132
WARM_STEPS, TIMED_STEPS = 256, 32
ROOM = 5 * PAGE_TOKENS  # for the steps' tokens
HOST_BYTES = 44 << 30


@dataclasses.dataclass(frozen=True)
class Case:
    """In a `shared` model three layers of four reuse a selection."""

    batch: int
    context: int
    shared: bool = False
    micro_batches: int = 1
    heads: int = 128
    max_requests: int = 64  # whose 4,096 slots each are the GPU's memory
    max_length: int = 0  # that the cache allows, if more than the context
    parts: int | None = None

    def __str__(self) -> str:
        model = "shared" if self.shared else "own"
        halves = " in two" * (self.micro_batches > 1)
        return f"{self.batch:3}{halves:7} {model:6} {self.context >> 10:3}K {self.heads:3} heads"

    def selects(self, layer: int) -> bool:
        return not self.shared or layer % 4 == 0


@functools.cache
def _flash_mla() -> Any:
    spec = importlib.util.find_spec("vllm")
    if spec is None or spec.origin is None:
        sys.exit("This benchmark takes FlashMLA from vLLM's wheel: pip install --no-deps vllm")
    ops: Any = torch.ops
    ops.load_library(str(Path(spec.origin).with_name("_flashmla_C.abi3.so")))
    return ops._flashmla_C.sparse_decode_fwd


@functools.cache
def _host_memory() -> Tensor:
    """Pinned once, for all the caches in turn."""
    memory = pinned_pools(1, HOST_BYTES + 4096)[0]
    return memory[-memory.data_ptr() % 4096 :]


def _normal(*shape: int) -> Tensor:
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


class Decoder:
    """What both sides share. Each request and layer has one text from another offset on."""

    def __init__(self, case: Case) -> None:
        self.case, self.sglang = case, peer.load()
        batch, context = case.batch, case.context
        self.weights = _normal(2, WEIGHT_BYTES // 4 // HIDDEN_SIZE // 128 * 128, HIDDEN_SIZE)
        self.hidden, self.queries = _normal(batch, HIDDEN_SIZE), _normal(batch, 1, case.heads, 576)
        self.keys = Random(0).uniform(batch, context // PAGE_TOKENS, KEY_BYTES * PAGE_TOKENS // 4)
        self.text = _normal(context + ROOM + LAYERS * PAGE_TOKENS + batch, 576)
        self.requests = torch.arange(batch, device="cuda")
        self.lengths = torch.full((batch,), context, dtype=torch.int32, device="cuda")
        self.contexts = self.lengths.clone()
        self.selecting = [layer for layer in range(LAYERS) if case.selects(layer)]
        self.noise = Random(1).uniform(batch, context)
        self.scores = self.noise.repeat(len(self.selecting), 1, 1)
        self.traces = None
        if context > TRACE_TOKENS:
            steps = WARM_STEPS + TIMED_STEPS
            self.traces = JoinedTraces(context, steps, len(self.selecting), batch)
        self._plans: dict[int, Tensor] = {}
        self._schedules: dict[int, tuple[Tensor, Tensor]] = {}

    def move_to(self, step: int) -> None:
        self.lengths.fill_(self.case.context + 1 + step)
        if self.traces:
            self.scores.copy_(self.noise).scatter_add_(2, self.traces.at(step), self.scores + 1)

    def micro_batches(self) -> list[slice]:
        size = self.case.batch // self.case.micro_batches
        return [slice(first, first + size) for first in range(0, self.case.batch, size)]

    def prompt(self, request: int, layer: int) -> tuple[Tensor, Tensor]:
        first = request + layer * PAGE_TOKENS
        return self.tokens(slice(first, first + self.case.context))

    def tokens(self, part: slice) -> tuple[Tensor, Tensor]:
        return self.text[part, :512], self.text[part, 512:]

    def multiply(self, half: int, part: slice) -> None:
        torch.mm(self.hidden[part], self.weights[half].T)

    def select(self, layer: int, part: slice, pages: Tensor | None = None) -> Tensor:
        """Tokens, or with `pages` their rows."""
        self.keys[part].sum(-1)
        contexts = self.contexts[part]
        if len(contexts) not in self._plans:
            self._plans[len(contexts)] = self.sglang.plan_topk_v2(contexts)
        tokens = contexts.new_empty(len(contexts), TOP_K)
        scores, plan = self.scores[self.selecting.index(layer), part], self._plans[len(contexts)]
        self.sglang.topk_transform_paged_v2(scores, contexts, pages, tokens, PAGE_TOKENS, plan)
        return tokens

    def attend(self, pool: Tensor, part: slice, rows: Tensor) -> Tensor:
        pages, schedule = pool.view(-1, PAGE_TOKENS, 1, ROW_BYTES), self._schedules.get(len(rows))
        output, _, *made = _flash_mla()(
            self.queries[part], pages, rows[:, None], None, None, *(schedule or (None, None)),
            None, None, None, 512, 0.07, None, False,
        )  # fmt: skip
        self._schedules[len(rows)] = tuple(made)
        return torch.as_tensor(output)


class Resident:
    """One pool serves all layers, since their other reads leave nothing of it in the L2 cache."""

    def __init__(self, decoder: Decoder) -> None:
        self.decoder, batch = decoder, decoder.case.batch
        rows = decoder.case.context + LAYERS * PAGE_TOKENS
        self.pool = torch.empty(
            batch * rows + PAGE_TOKENS * 8, ROW_BYTES, dtype=torch.uint8, device="cuda"
        )
        for request in range(batch):
            locations = torch.arange(request * rows, (request + 1) * rows, device="cuda")
            values = decoder.tokens(slice(request, request + rows))
            jitney.store_mla_fp8(*values, self.pool, locations)
        self.pages = torch.arange(batch * rows // PAGE_TOKENS, device="cuda").int().view(batch, -1)
        self.spare_rows = decoder.requests + batch * rows

    def step(self) -> list[Tensor]:
        decoder, outputs, rows = self.decoder, [], {}
        for layer in range(LAYERS):
            for part in decoder.micro_batches():
                decoder.multiply(0, part)
                jitney.store_mla_fp8(*decoder.tokens(part), self.pool, self.spare_rows[part])
                if decoder.case.selects(layer):
                    rows[part.start] = decoder.select(layer, part, self.pages[part])
            for part in decoder.micro_batches():
                outputs.append(
                    decoder.attend(self.pool[layer * PAGE_TOKENS :], part, rows[part.start])
                )
                decoder.multiply(1, part)
        return outputs


class Offloaded:
    def __init__(self, decoder: Decoder) -> None:
        self.decoder, case = decoder, decoder.case
        types = ["full" if case.selects(layer) else "shared" for layer in range(LAYERS)]
        length = case.context + ROOM
        self.cache = jitney.SparseKVCache(
            {
                "index_topk": TOP_K,
                "kv_lora_rank": 512,
                "qk_rope_head_dim": 64,
                "indexer_types": types,
            },
            max_requests=case.max_requests,
            max_length=max(length, case.max_length),
            host_tokens=case.batch * (length + HOT_BUFFER_SIZE),
            host_memory=lambda size: _host_memory()[:size],
        )
        for request in [self.cache.admit(case.context, length) for _ in range(case.batch)]:
            for layer in range(LAYERS):
                self.cache.store_prompt(request, layer, *decoder.prompt(request, layer))

    def step(self) -> list[Tensor]:
        run = self._whole_layer if self.decoder.case.micro_batches == 1 else self._micro_batches
        with self.cache.step(self.decoder.requests, self.decoder.lengths) as step:
            return [output for layer in range(LAYERS) for output in run(step, layer)]

    def _whole_layer(self, step: Any, layer: int) -> list[Tensor]:
        decoder, (everyone,) = self.decoder, self.decoder.micro_batches()
        decoder.multiply(0, everyone)
        step.store(layer, *decoder.tokens(everyone))
        outputs: list[Tensor] = step.attend(
            layer,
            functools.partial(decoder.select, layer),
            functools.partial(decoder.attend, self.cache.pool(layer)),
            parts=decoder.case.parts,
        )
        decoder.multiply(1, everyone)
        return outputs

    def _micro_batches(self, step: Any, layer: int) -> list[Tensor]:
        decoder, outputs = self.decoder, []
        for part in decoder.micro_batches():
            decoder.multiply(0, part)
            step.store(layer, *decoder.tokens(part), part=part)
            if decoder.case.selects(layer):
                step.start_load(layer, decoder.select(layer, part), part=part)
        for part in decoder.micro_batches():
            outputs.append(
                decoder.attend(self.cache.pool(layer), part, step.wait(layer, part=part))
            )
            decoder.multiply(1, part)
        return outputs


def captured(step: Callable[[], list[Tensor]]) -> tuple[Work, list[Tensor]]:
    """A graph, and its attention's outputs."""
    outputs = step()
    return as_graph(lambda: outputs.__setitem__(slice(None), step())), outputs


def time_layers(decoder: Decoder, steps: dict[str, Callable[[], list[Tensor]]]) -> dict[str, float]:
    """Microseconds for a layer of each side, in turn. All must give the first one's outputs."""
    decoder.move_to(0)
    graphs = {name: captured(step) for name, step in steps.items()}
    samples: dict[str, list[float]] = {name: [] for name in steps}
    for step in range(WARM_STEPS + TIMED_STEPS):
        decoder.move_to(step)
        for name, (graph, _) in graphs.items():
            if step >= WARM_STEPS:
                samples[name].append(time_once(graph) / LAYERS)
            elif name != "resident":
                graph()

    first, *others = (torch.cat(outputs).float().flatten(1) for _, outputs in graphs.values())
    for other in others:  # The order of a selection varies, and the rounding with it.
        if not ((other - first).norm(dim=1) < 0.01 * first.norm(dim=1)).all():
            sys.exit(f"Attention's outputs differ for {decoder.case}.")
    jitney.check_faults()
    return {name: statistics.median(times) for name, times in samples.items()}
