"""One run of SGLang. All but its requests happens in the scheduler's process."""

import functools
import json
import math
import os
import sys
from typing import Any

from sglang.srt.entrypoints.engine import Engine

from tools.engine_check import outputs, sglang_scheduler, timing
from tools.engine_check.models import PAGE, TOP_K
from tools.engine_check.runs import MOST_NEW_TOKENS, Run


def settings_of(run: Run) -> dict[str, Any]:
    settings = {
        "model_path": str(run.folder),
        "load_format": "dummy",
        "skip_tokenizer_init": True,
        "random_seed": 0,
        "kv_cache_dtype": "fp8_e4m3" if run.rows == "fp8" else "bfloat16",
        "context_length": run.longest,
        "max_running_requests": run.batch,
        "chunked_prefill_size": 4096 if run.job == "steps" else 2048,
        "mem_fraction_static": 0.9,  # max_total_tokens sets the size
        "disable_radix_cache": True,
        "disable_prefill_cuda_graph": True,
        "cuda_graph_bs_decode": sorted({*run.batch_sizes, min(run.batch, 4)}),
        "sampling_backend": "pytorch",
        "grammar_backend": "none",
        "host": "127.0.0.1",
        "nccl_port": 29999,  # unused, as the store is a file
        "log_level": "info",
        "watchdog_timeout": 3600,  # for the wait to be alone
    }
    if run.drafts:
        settings |= {
            "speculative_algorithm": "EAGLE",
            "speculative_eagle_topk": 1,
            "speculative_num_steps": run.drafts,
            "speculative_num_draft_tokens": run.drafts + 1,
        }
    all_tokens = (run.batch + 1) * run.longest
    if run.side == "resident":  # with the attention that HiSparse takes
        backends = dict.fromkeys(["dsa_prefill_backend", "dsa_decode_backend"], "flashmla_kv")
        return settings | backends | {"max_total_tokens": all_tokens}
    # Each request's slots, and room for a few prompts on their way to the host.
    on_gpu = run.batch * (run.slots + (1 + run.drafts) * TOP_K + PAGE) + 3 * run.longest
    sizes = {"top_k": TOP_K, "device_buffer_size": run.slots}
    sizes["host_to_device_ratio"] = max(2, math.ceil(all_tokens / on_gpu))
    return settings | {
        "max_total_tokens": on_gpu,
        "enable_hisparse": True,
        "hisparse_config": json.dumps(sizes),
    }


def generate(engine: Any, requests: list[tuple[list[int], int]], **options: Any) -> Any:
    return engine.generate(
        input_ids=[prompt for prompt, _ in requests],
        sampling_params=[
            {"temperature": 0, "max_new_tokens": new, "ignore_eos": True} for _, new in requests
        ],
        **options,
    )


def main(run: Run) -> None:
    # Engines run side by side, so none may count on a port.
    os.environ["SGLANG_DISTRIBUTED_INIT_METHOD_OVERRIDE"] = f"file://{run.folder}/store"
    Engine.run_scheduler_process_func = staticmethod(functools.partial(sglang_scheduler.main, run))
    engine = Engine(**settings_of(run))
    if run.job == "steps":
        generate(engine, [(prompt, MOST_NEW_TOKENS - PAGE) for prompt in timing.prompts_of(run)])
        return
    replies = generate(engine, outputs.requests_of(run), return_logprob=True)
    engine.collective_rpc("report")
    results = [
        [(token, logprob) for logprob, token, _ in reply["meta_info"]["output_token_logprobs"]]
        for reply in replies
    ]
    run.save({"outputs": results, **json.loads((run.folder / sglang_scheduler.REPORT).read_text())})


if __name__ == "__main__":
    main(Run.read(sys.argv[1]))
    sys.stdout.flush()
    os._exit(0)  # an orderly end takes long to unpin the host's pool
