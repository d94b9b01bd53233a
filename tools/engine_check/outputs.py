"""Checks that the plugin changes no token and no logprob, and that a fault would be noticed."""

import random
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from tools.engine_check.models import PAGE, TOP_K, VOCABULARY
from tools.engine_check.runs import Process, Result, Run

CASES: dict[str, dict[str, Any]] = {
    "fp8": {"model": "GLM-5.2", "layers": 7},
    "bf16": {"model": "GLM-5.2", "layers": 7, "rows": "bf16"},
    "unshared": {"model": "DeepSeek-V3.2", "layers": 3},
    "drafts": {"model": "DeepSeek-V3.2", "layers": 2, "drafts": 2},
}

# The faults of faults.py that each engine's plugin can show, in the first case.
_CONTROLS = {"vllm": ["copy", "back-up", "invalidation"], "sglang": ["copy", "rounding"]}

# A case proves nothing unless these hooks served it.
_VLLM = {"hisparse_gather_compact", "_enqueue_row_dma", "invalidate_blocks"}
_SGLANG = {"set_mla_kv_buffer", "transfer_hicache_all_layer_mla", "topk_transform"}


def hooks_needed(run: Run) -> set[str]:
    if run.engine == "vllm":
        return _VLLM | {run.load_hook}
    return (
        _SGLANG
        | {run.load_hook}
        | ({"copy_cache_planned_mla"} if run.model == "GLM-5.2" else set())
    )


def requests_of(run: Run) -> list[tuple[list[int], int]]:
    """Prompts, and how many tokens each gets. There are twice as many as seats.

    Most are longer than the slots, and decode for long enough that new pages leave the GPU. Some
    outgrow the top-k or the slots as they decode, and some share a prefix.
    """
    dice = random.Random(1)

    def tokens(count: int) -> list[int]:
        return dice.choices(range(2, VOCABULARY), k=count)

    prefix, special = tokens(run.context // 2), {2: TOP_K - 20, 5: run.slots - 20, 6: 300}
    requests = []
    for number in range(2 * run.batch):
        length = special.get(number % 12) or dice.randrange(run.context * 3 // 4, run.context)
        prompt = (prefix if number % 4 == 3 else []) + tokens(length)
        requests.append((prompt[:length], dice.randrange(PAGE, 6 * PAGE)))
    return requests


def compare(engine: str, cases: Iterable[str], jobs: int, folder: Path) -> bool:
    pairs = []
    for case in cases:
        sizes = {"context": 12288 if "drafts" in CASES[case] else 8192, "batch": 8, **CASES[case]}
        stock = Run(engine, "outputs", "stock", folder / f"{case}-stock", **sizes)
        for fault in [None, *_CONTROLS[engine]] if case == "fp8" else [None]:
            name = f"{case}-faulty-{fault}" if fault else f"{case}-jitney"
            pairs.append((stock, replace(stock, side="jitney", folder=folder / name, fault=fault)))

    with ThreadPoolExecutor(jobs) as pool:
        runs = list(dict.fromkeys(run for pair in pairs for run in pair))
        results = dict(zip(runs, pool.map(_result_of, runs), strict=True))
    verdicts = [judge(run, results[stock], results[run]) for stock, run in pairs]
    for (_, run), (passed, finding) in zip(pairs, verdicts, strict=True):
        print(f"{'ok' if passed else 'FAILED':8}{run.folder.name}: {finding}", flush=True)
    return all(passed for passed, _ in verdicts)


def _result_of(run: Run) -> Result | None:
    with Process(run) as process:
        return process.result()


def judge(run: Run, stock: Result | None, ours: Result | None) -> tuple[bool, str]:
    if stock is None or ours is None:
        return False, "an engine failed"
    pairs = list(zip(stock["outputs"], ours["outputs"], strict=True))
    equal = sum(theirs == mine for theirs, mine in pairs)
    tokens = [token for theirs, _ in pairs for token, _ in theirs]
    finding = f"{equal} of {len(pairs)} requests have the stock engine's tokens and logprobs"
    finding += f" ({len(tokens)} tokens, {len(set(tokens))} distinct)"
    if run.fault:
        return equal < len(pairs), f"as a control, only {finding}"
    problems = [f"{name} never ran on jitney" for name in hooks_needed(run) - set(ours["served"])]
    problems += [f"{name} was left to the engine" for name in ours["left"]]
    if ours.get("wrong_selections"):
        problems.append(f"{ours['wrong_selections']} selections were not the top-k")
    return equal == len(pairs) and not problems, "; ".join([finding, *problems])
