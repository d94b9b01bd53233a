"""One run of vLLM. Its scheduler and worker are in this process, so that batches repeat."""

import itertools
import os
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from vllm import LLM, SamplingParams
from vllm.config import CUDAGraphMode, KVTransferConfig
from vllm.sampling_params import RequestOutputKind

from jitney.engines._patch import wrap
from tools.engine_check import faults, outputs, timing, weights
from tools.engine_check.models import PAGE, selecting_layers
from tools.engine_check.runs import MOST_NEW_TOKENS, Result, Run
from tools.engine_check.sides import Sides, what_ran

_INDEX_KEY_BYTES = 132


def settings_of(run: Run) -> dict[str, Any]:
    row_bytes = 656 if run.rows == "fp8" else 1152
    selects = selecting_layers(run.model, run.layers) + [True] * bool(run.drafts)
    chunk = 8192 if run.job == "steps" else 2048
    pages = run.batch * run.longest // PAGE
    kv_bytes, index_bytes = len(selects) * row_bytes, sum(selects) * _INDEX_KEY_BYTES
    sizes = sorted({*run.batch_sizes, 4})
    settings: dict[str, Any] = {
        "model": str(run.folder),
        "load_format": "dummy",
        "skip_tokenizer_init": True,
        "seed": 0,
        "kv_cache_dtype": "fp8_ds_mla" if run.rows == "fp8" else "bfloat16",
        "block_size": PAGE,
        "max_model_len": run.longest,
        "max_num_seqs": run.batch,
        "max_num_batched_tokens": chunk,
        "gpu_memory_utilization": 0.02,  # which only has to be free: the next line sets the size
        "kv_cache_memory_bytes": int(1.03 * (pages + 64) * PAGE * (kv_bytes + index_bytes)),
        "compilation_config": {"cudagraph_capture_sizes": [n * (1 + run.drafts) for n in sizes]},
    }
    if run.job == "outputs":
        settings["kernel_config"] = {"sparse_indexer_topk_backend": "torch"}
    if run.drafts:
        settings["speculative_config"] = {"method": "mtp", "num_speculative_tokens": run.drafts}
    if run.side != "resident":
        # Pages leave the GPU only when it runs short, so it gets little more than the slots need.
        groups = _resident_groups(selects, layers_in_a_block=index_bytes // row_bytes)
        blocks = run.batch * (run.slots // PAGE + 4) + 3 * chunk // PAGE
        settings["num_gpu_blocks_override"] = pages + groups * blocks
        settings["attention_config"] = {"hisparse_config": {}}
        settings["kv_transfer_config"] = KVTransferConfig(
            kv_connector="HiSparseConnector",
            kv_role="kv_both",
            kv_connector_extra_config={"host_pool_gib": (pages + 8) * PAGE * kv_bytes / 2**30},
        )
    return settings


def _resident_groups(selects: list[bool], layers_in_a_block: int) -> int:
    """vLLM fills each block with as many layers as fit, and keeps those of a selection together."""
    starts = [layer for layer, has_indexer in enumerate(selects) if has_indexer]
    groups = room = 0
    for start, end in itertools.pairwise([*starts, len(selects)]):
        if end - start > room:
            groups, room = groups + 1, layers_in_a_block
        room -= end - start
    return groups


def _repeatable_prefill_top_k(
    _own: object,
    _self: object,
    scores: Tensor,
    starts: Tensor | None,
    ends: Tensor,
    out: Tensor,
    k: int,
) -> None:
    """vLLM's kernel orders a selection by atomics, and attention's rounding follows that order."""
    starts = (torch.zeros_like(ends) if starts is None else starts)[:, None]
    columns = torch.arange(scores.shape[1], device=scores.device)
    is_inside = (columns >= starts) & (columns < ends[:, None])
    best = scores.where(is_inside, -torch.inf).topk(min(k, len(columns)))
    out.fill_(-1)[:, : best.indices.shape[1]] = (best.indices - starts).where(
        best.values > -torch.inf, -1
    )


def _skip_prefills_attention(attention: Any) -> None:
    own = attention._sparse_indexer_and_attn
    attention._sparse_indexer_and_attn = lambda positions, *rest: (
        own(positions, *rest) if len(positions) <= weights.MOST_DECODE_ROWS else None
    )


def prepare(run: Run, sides: Sides) -> None:
    def load_weights(own: Callable[..., None], self: Any, model: Any, config: Any) -> None:
        own(self, model, config)
        weights.randomise(model, run.layers)
        if run.job == "steps":
            weights.hollow_out_prefill(model)
            for layer in model.model.layers:
                _skip_prefills_attention(layer.self_attn)

    def capture(
        own: Callable[..., None], self: Any, forward: Any, *args: Any, **kwargs: Any
    ) -> None:
        sides.owner, every = self, self._capture_descs
        sides.use(run.side)
        own(self, forward, *args, **kwargs)
        self._capture_descs = {CUDAGraphMode.FULL: every[CUDAGraphMode.FULL]}
        for side in sides.names[1:]:
            sides.use(side)
            own(self, forward, stream=self.capture_stream)
        self._capture_descs = every
        sides.use(run.side)

    layers = "vllm.model_executor.layers"
    wrap(f"{layers}.linear.UnquantizedLinearMethod.create_weights", weights.share_large_matrices())
    wrap(
        "vllm.model_executor.model_loader.dummy_loader.DummyModelLoader.load_weights", load_weights
    )
    if run.job == "steps":
        wrap("vllm.v1.worker.gpu.cudagraph_utils.CudaGraphManager.capture", capture)
    else:
        wrap(f"{layers}.indexer_topk.SparseIndexerTopk.forward_prefill", _repeatable_prefill_top_k)
    faults.plant(run.fault)


def _submit(engine: Any, number: int, prompt: list[int], new: int, logprobs: int | None) -> None:
    greedy = SamplingParams(
        temperature=0,
        max_tokens=new,
        ignore_eos=True,
        detokenize=False,
        logprobs=logprobs,
        output_kind=RequestOutputKind.DELTA,
    )
    engine.add_request(str(number), {"prompt_token_ids": prompt}, greedy)


def generate(run: Run, engine: Any) -> Result:
    requests = outputs.requests_of(run)
    results: list[list[tuple[int, float]]] = [[] for _ in requests]
    for number, (prompt, new) in enumerate(requests):
        _submit(engine, number, prompt, new, logprobs=0)
    while engine.has_unfinished_requests():
        for output in engine.step():
            new = output.outputs[0]
            for token, logprobs in zip(new.token_ids, new.logprobs, strict=True):
                results[int(output.request_id)].append((token, logprobs[token].logprob))
    return {"outputs": results, **what_ran(run)}


def time_steps(run: Run, engine: Any, sides: Sides) -> None:
    for number, prompt in enumerate(timing.prompts_of(run)):
        _submit(engine, number, prompt, MOST_NEW_TOKENS, logprobs=None)
    model = engine.engine_core.engine_core.model_executor.driver_worker.worker.get_model()
    decoding: set[str] = set()

    def tags(layer: int) -> Tensor:
        group = model.model.layers[layer].self_attn.hisparse_cache.runtime.index_group
        found: Tensor = group.device_global_indices
        return found

    def end_all_but(count: int) -> None:
        engine.abort_request([str(number) for number in range(count, run.batch)])

    script = timing.measure(
        run, timing.Engine(model, tags, lambda: len(decoding), end_all_but), sides
    )
    for _ in script:
        decoding = {output.request_id for output in engine.step()}


def main(run: Run) -> None:
    os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"
    sides = Sides(run, "graphs")
    prepare(run, sides)
    engine = LLM(**settings_of(run)).llm_engine
    if run.job == "steps":
        time_steps(run, engine, sides)
    else:
        run.save(generate(run, engine))


if __name__ == "__main__":
    main(Run.read(sys.argv[1]))
    sys.stdout.flush()
    os._exit(0)  # an orderly end takes long to unpin the host's pool
