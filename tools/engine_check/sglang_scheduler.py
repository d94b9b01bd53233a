"""SGLang's scheduler, with random weights, and either repeatable outputs or timed steps."""

import json
from collections.abc import Callable
from typing import Any

import torch
from sglang.srt.managers.io_struct import RpcReqOutput
from sglang.srt.managers.scheduler import run_scheduler_process
from sglang.srt.plugins import load_plugins
from torch import Tensor

from jitney.engines._patch import wrap
from tools.engine_check import faults, timing, weights
from tools.engine_check.runs import Run
from tools.engine_check.sides import Sides, what_ran

REPORT = "scheduler.json"

_SCHEDULER = "sglang.srt.managers.scheduler.Scheduler"
_ATTENTION = "sglang.srt.layers.attention"
_GRAPHS = "sglang.srt.model_executor.runner_backend.full_cuda_graph_backend.FullCudaGraphBackend"

Own = Callable[..., Any]


def main(run: Run, *args: Any, **kwargs: Any) -> None:
    def initialise(_own: Own, model: Any, *_: object, **__: object) -> None:
        weights.randomise(model, run.layers)
        if run.job == "steps":
            weights.hollow_out_prefill(model)

    load_plugins()  # first, so that the wrappers here are outside the plugin's
    wrap("sglang.srt.model_loader.loader.initialize_dummy_weights", initialise)
    wrap(
        "sglang.srt.layers.quantization.unquant.UnquantizedLinearMethod.create_weights",
        weights.share_large_matrices(),
    )
    # A draft layer would have experts, whatever the config says.
    wrap(
        "sglang.srt.models.deepseek_v2.DeepseekV2DecoderLayer._is_layer_sparse",
        lambda *_, **__: False,
    )
    faults.plant(run.fault)
    (_time_steps if run.job == "steps" else _make_repeatable)(run)
    run_scheduler_process(*args, **kwargs)


class _RepeatableTopK:
    """The kernels break ties and order a selection by atomics, so PyTorch's top-k decides.

    HiSparse's kernel, which the plugin changes, still runs, and must have picked the same scores.
    """

    def __init__(self) -> None:
        self.wrong_selections = torch.zeros((), dtype=torch.int64)

    def __call__(self, own: Own, backend: Any, logits: Tensor, **rest: Any) -> Tensor:
        rows, width = logits.shape
        columns = torch.arange(width, device=logits.device).expand(rows, width)
        if rest["row_starts"] is not None:
            columns = columns - rest["row_starts"][:, None]
        scores = logits.where((columns >= 0) & (columns < rest["lengths"][:, None]), -torch.inf)
        best = scores.topk(min(rest["topk"], width))
        if rest["force_unfused_topk"]:
            picked = own(backend, logits, **rest)
            got = scores.gather(1, picked.clamp(min=0).long()).where(picked >= 0, -torch.inf)
            is_wrong = (got.sort(descending=True).values != best.values).any(1)
            is_wrong |= (picked >= rest["lengths"][:, None]).any(1)
            count = (is_wrong & (rest["lengths"] > 1)).sum()  # padding has a length of 1
            self.wrong_selections = self.wrong_selections.to(logits.device).add_(count)
            picked = best.indices.int().where(best.values > -torch.inf, -1)
        else:  # the kernel also maps positions to rows, so it gets scores that leave no choice
            marks = logits.new_zeros(rows, width + -width % 4)[:, :width]
            picked = own(backend, marks.scatter_(1, best.indices, 1), **rest)
        ordered: Tensor = picked.sort(descending=True).values
        return ordered


def _make_repeatable(run: Run) -> None:
    top_k = _RepeatableTopK()

    def admit(own: Own, self: Any, *args: Any) -> Any:
        self.write_staging_stream.synchronize()  # or batches would depend on the back-up's speed
        return own(self, *args)

    def report(*_: object) -> Any:
        found = what_ran(run) | {"wrong_selections": int(top_k.wrong_selections)}
        (run.folder / REPORT).write_text(json.dumps(found))
        return RpcReqOutput(success=True, message="")

    wrap(f"{_ATTENTION}.dsa.dsa_topk_backend.DSATopKBackend.topk_transform", top_k)
    wrap("sglang.srt.managers.hisparse_coordinator.HiSparseCoordinator.move_ready_reqs", admit)
    wrap(f"{_SCHEDULER}.handle_rpc_request", report)


def _time_steps(run: Run) -> None:
    sides = Sides(run, "_graphs", "_outputs")
    script: timing.Stepping[None] | None = None
    requests: list[Any] = []

    def attend(own: Own, self: Any, q: Tensor, **rest: Any) -> Any:
        if len(q) > weights.MOST_DECODE_ROWS:
            return q.new_empty(*q.shape[:3], 512), None
        return own(self, q=q, **rest)

    def capture(own: Own, self: Any, *args: Any, **kwargs: Any) -> None:
        sides.owner = self
        for side in reversed(sides.names):
            sides.use(side)
            own(self, *args, **kwargs)

    def end_all_but(count: int) -> None:
        for request in requests[count:]:
            request.sampling_params.max_new_tokens = len(request.output_ids) + 3

    def run_batch(own: Own, self: Any, batch: Any, *args: Any, **kwargs: Any) -> Any:
        nonlocal script, requests
        if batch.forward_mode.is_decode():
            requests = batch.reqs
            engine = timing.Engine(
                model=self.tp_worker.model_runner.model,
                tags=lambda layer: self.hisparse_coordinator.req_device_buffer_tokens[layer],
                batch_size=lambda: len(requests),
                end_all_but=end_all_but,
            )
            script = script or timing.measure(run, engine, sides)
            next(script, None)
        return own(self, batch, *args, **kwargs)

    wrap(f"{_ATTENTION}.dsa_backend.DeepseekSparseAttnBackend._call_flash_mla_with_kvcache", attend)
    wrap(f"{_GRAPHS}.capture_one", capture)
    wrap(f"{_SCHEDULER}.run_batch", run_batch)
