"""Benchmarks of the installed Python package. Run as `python tools/python_bench COMMAND`."""

import argparse
import importlib
import json
import sys
from pathlib import Path

# Each command's function, which returns its report, and what it does.
MEASUREMENTS = {
    "sglang": ("comparison.compare", "check the bytes against SGLang, then time both"),
    "drafts": ("drafts.measure", "the same for the load of speculative decoding"),
    "stores": ("stores.measure", "the same for the stores, with a warm and a cold L2"),
    "blocks": ("blocks.compare", "the same for selection by blocks"),
    "vllm": ("vllm_comparison.compare", "check the paged load against vLLM, then time both"),
    "traces": ("traces.measure", "what each policy misses of recorded selections"),
    "layers": ("layers.measure", "what SparseKVCache adds to a layer whose cache is resident"),
    "throughput": ("throughput.measure", "such layers' tokens a second at equal GPU memory"),
    "overheads": ("overheads.measure", "time calls from Python on the host"),
    "model": ("model.measure", "a compiled decoder's steps, beside PyTorch's reduce-overhead"),
    "launches": ("launches.measure", "time the launches of your own kernels, beside cuda.core"),
    "tuning": ("tuning.measure", "tune a kernel from an empty cache, beside Triton's autotuner"),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python tools/python_bench", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (_, summary) in MEASUREMENTS.items():
        command = commands.add_parser(name, help=summary)
        command.add_argument("--json", type=Path, metavar="FILE", help="write the figures here")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()

    import torch

    if not torch.cuda.is_available():
        sys.exit("This benchmark needs a GPU, and PyTorch finds none.")
    module, function = MEASUREMENTS[arguments.command][0].split(".")
    report = getattr(importlib.import_module(module), function)()
    if arguments.json:
        arguments.json.write_text(json.dumps(report, indent=1) + "\n")
    if not report.get("passed", True):
        sys.exit("The results differ from the peer's, so nothing was timed.")


if __name__ == "__main__":
    main()
