"""Times a decode step with all of the KV cache on the GPU, with stock HiSparse, and with jitney."""

import argparse
import contextlib
import importlib.metadata
import time
from dataclasses import replace
from pathlib import Path
from statistics import mean, median

from tools.engine_check.models import MODELS
from tools.engine_check.runs import Process, Result, Run


def compare(given: argparse.Namespace, folder: Path) -> bool:
    layers = given.layers or MODELS[given.model]["num_hidden_layers"]
    sizes = given.model, layers, given.context, given.batch
    resident = Run(
        given.engine, "steps", "resident", folder / "steps-resident", *sizes, profile=given.profile
    )
    ours = replace(
        resident, side="jitney", folder=folder / "steps-jitney", without=tuple(given.without)
    )

    results = []
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(Process(run)) for run in (resident, ours)]
        for process in processes:
            process.wait_until_ready()
        for process in processes:
            with process:
                results.append(process.result())
            time.sleep(1)  # while the driver frees that engine's memory
    if results[0] is None or results[1] is None:
        return False
    _print(ours, results[0], results[1])
    problems = [f"{name} was left to the engine" for name in results[1]["left"]]
    if ours.load_hook not in results[1]["served"]:
        problems.append(f"{ours.load_hook} never ran on jitney")
    for problem in problems:
        print(f"FAILED  {problem}")
    return not problems


def _print(run: Run, resident: Result, ours: Result) -> None:
    print(
        f"\n{run.engine} {importlib.metadata.version(run.engine)} on an {ours['gpu']}: {run.model} "
        f"with {run.layers} layers and {run.context} tokens. The median turn, in ms."
    )
    print(f"{'batch':>5} {'step':>7} {'its range':>15} {'graph':>7} {'misses':>7} {'speed-up':>9}")
    for batch, offloaded in ours["batches"].items():
        cells = resident["batches"][batch] | {"stock": offloaded["stock"]} | offloaded
        for side, cell in cells.items():
            step, spread = (
                median(cell["step"]),
                f"{min(cell['step']):.2f} to {max(cell['step']):.2f}",
            )
            speed_up = median(cells["stock"]["step"]) / step
            print(
                f"{batch:>5} {step:7.2f} {spread:>15} {median(cell['graph']):7.2f} "
                f"{mean(cell['misses'] or [0]):7.0f} {speed_up:9.3f}  {side}"
            )
            for name, time_taken, launches in cell.get("kernels", [])[:6]:
                print(f"{'':13}{time_taken:7.0f} µs in {launches:4.0f} of {name[:70]}")
