"""Benchmarks of the installed Python package. Run as `python tools/python_bench COMMAND`."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python tools/python_bench", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    sglang = commands.add_parser("sglang", help="check the bytes against SGLang, then time both")
    sglang.add_argument("--no-large-pool", action="store_true", help="do not pin 16 GiB")
    overheads = commands.add_parser("overheads", help="time calls from Python on the host")
    overlap = commands.add_parser("overlap", help="time a planned copy beside matrix multiplies")
    for command in sglang, overheads, overlap:
        command.add_argument("--json", type=Path, metavar="FILE", help="write the figures here")
    chart = commands.add_parser("chart", help="draw the JSON that `sglang` wrote")
    chart.add_argument("report", type=Path)
    chart.add_argument("image", type=Path, help="an .svg or .png file")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    if arguments.command == "chart":
        from chart import draw

        draw(json.loads(arguments.report.read_text()), arguments.image)
        return

    import torch

    if not torch.cuda.is_available():
        sys.exit("This benchmark needs a GPU, and PyTorch finds none.")
    report: dict[str, Any]
    if arguments.command == "sglang":
        from comparison import compare

        report = compare(with_large_pool=not arguments.no_large_pool)
    elif arguments.command == "overlap":
        from overlap import measure_overlap

        report = measure_overlap()
    else:
        from overheads import measure

        report = measure()
    if arguments.json:
        arguments.json.write_text(json.dumps(report, indent=1) + "\n")
    if not report.get("passed", True):
        sys.exit("The results differ from SGLang's, so nothing was timed.")


if __name__ == "__main__":
    main()
