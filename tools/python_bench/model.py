"""Decode steps of Qwen3-0.6B's shape, with random weights: the executor beside reduce-overhead."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoModelForCausalLM, Qwen3Config

import jitney

BATCH, CONTEXT, STEPS, ROUNDS = 5, 256, 50, 7
CONFIG = {
    "vocab_size": 151936,
    "hidden_size": 1024,
    "intermediate_size": 3072,
    "num_hidden_layers": 28,
    "num_attention_heads": 16,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "tie_word_embeddings": True,
}

Step = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]  # ids and positions to logits


class _Cache:
    """Has a tensor for each layer's keys and values, which the compiler then writes in place."""

    def __init__(self, layers: list[torch.Tensor], positions: torch.Tensor) -> None:
        self.layers = layers
        self.slots = torch.arange(len(positions), device="cuda"), slice(None), positions

    def update(self, keys: torch.Tensor, values: torch.Tensor, layer: int, *_: Any) -> Any:
        all_keys, all_values = self.layers[2 * layer : 2 * layer + 2]
        all_keys[self.slots], all_values[self.slots] = keys[:, :, 0], values[:, :, 0]
        return all_keys[: len(keys)], all_values[: len(keys)]


def _decoder(rows: int) -> Step:
    config = Qwen3Config(**CONFIG)
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
        shape = rows, config.num_key_value_heads, CONTEXT + 1, config.head_dim
        layers = [torch.randn(shape).bfloat16() for _ in range(2 * config.num_hidden_layers)]
    for tensor in layers:
        torch._dynamo.mark_static_address(tensor)  # or reduce-overhead would capture no graph

    def step(ids: torch.Tensor, positions: torch.Tensor) -> Any:
        visible = torch.arange(CONTEXT + 1, device="cuda") <= positions[:, None, None, None]
        cache = _Cache(layers, positions)
        return model(ids[:, None], visible, positions[:, None], past_key_values=cache).logits[:, 0]

    return step


def _in_executor(step: Step, bucket: int) -> Step:
    executor = jitney.Executor(
        lambda frame: step(*frame.inputs),
        [jitney.Input([jitney.TOKENS], torch.int64, pad) for pad in (0, CONTEXT)],
        outputs={"output": [jitney.TOKENS, None]},
        buckets=[bucket],
    )
    executor.warmup()
    return lambda *inputs: executor.step(inputs)  # with the copy of the logits


def _milliseconds(step: Step, ids: torch.Tensor, positions: torch.Tensor, waits: bool) -> float:
    """An engine that waits for each step's tokens cannot hide the host's time behind the GPU's."""
    start = time.perf_counter()
    for _ in range(STEPS):
        tokens = step(ids, positions).argmax(1)
        if waits:
            tokens.tolist()
    torch.cuda.synchronize()
    return 1e3 * (time.perf_counter() - start) / STEPS


@torch.no_grad()
def measure() -> dict[str, Any]:
    eager = _decoder(rows=8)
    compiled = torch.compile(eager, dynamic=False, fullgraph=True)
    steps = {
        "reduce-overhead": torch.compile(eager, dynamic=False, mode="reduce-overhead"),
        "executor, compiled, bucket 5": _in_executor(compiled, BATCH),
        "executor, compiled, bucket 8": _in_executor(compiled, 8),
        "executor, not compiled, bucket 8": _in_executor(eager, 8),
    }
    ids = torch.randint(CONFIG["vocab_size"], (BATCH,), device="cuda")
    positions = torch.full_like(ids, CONTEXT - 1)
    expected = eager(ids, positions).float()
    errors = {
        name: float((step(ids, positions) - expected).norm() / expected.norm())
        for name, step in steps.items()
    }
    report: dict[str, Any] = {"gpu": torch.cuda.get_device_name(), "relative_errors": errors}
    report["passed"] = all(error < 0.1 for error in errors.values())  # bf16, through 28 layers
    for pace in ("queued", "waiting") if report["passed"] else ():
        rounds = [
            [_milliseconds(step, ids, positions, pace == "waiting") for step in steps.values()]
            for _ in range(ROUNDS)
        ]
        for name, times in zip(steps, zip(*rounds, strict=True), strict=True):
            report[f"{name}, {pace} (ms)"] = median = statistics.median(times)
            ratio = median / report[f"reduce-overhead, {pace} (ms)"]
            print(f"{median:8.3f} ms  {ratio:5.3f} of reduce-overhead  {name}, {pace}")
    return report
