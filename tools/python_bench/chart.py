"""Draws the README's chart from the comparison's JSON."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_OURS, _THEIRS, _INK = "#1f6feb", "#c3c9d1", "#1f2328"


def _microseconds(value: float) -> str:
    return f" {value:.3g} µs" if value < 1000 else f" {value:.0f} µs"


def _panel(axes: Axes, title: str, cells: dict[str, dict[str, Any]]) -> None:
    """Each pair of bars has a scale of its own, on which the slower one is full length."""
    for row, cell in enumerate(cells.values()):
        ours, theirs = cell["jitney_us"], cell["sglang_us"]
        bars = (("SGLang", theirs, -0.19, _THEIRS), ("jitney", ours, 0.19, _OURS))
        for name, time, offset, colour in bars:
            length = time / max(ours, theirs)
            axes.barh(row + offset, length, 0.36, color=colour, label=None if row else name)
            axes.text(length, row + offset, _microseconds(time), va="center", size=8.5)
        axes.text(1.5, row, f"{theirs / ours:.1f}×", ha="right", va="center", weight="bold")  # noqa: RUF001
    axes.set_title(title, loc="left", size=10.5, weight="bold")
    axes.set_yticks(range(len(cells)), list(cells))
    axes.set(xlim=(0, 1.5), ylim=(len(cells) - 0.5, -0.5), xticks=[])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def draw(report: dict[str, Any], path: Path) -> None:
    def swap_in(step: str, form: str) -> dict[str, dict[str, Any]]:
        wanted = {"step": step, "form": form, "row_bytes": 656, "misses": 274}
        return {f"batch {c['batch']}": c for c in report["grid"] if wanted.items() <= c.items()}

    stores = {f"{c['tokens']:,} tokens": c for c in report["store"] if c["tokens"] > 1}
    with matplotlib.rc_context({"text.color": _INK, "font.size": 9.5, "svg.hashsalt": "jitney"}):
        figure = Figure(figsize=(12, 3.2), layout="constrained")
        left, middle, right = figure.subplots(1, 3, gridspec_kw={"wspace": 0.1})
        _panel(left, "Swap-in, every layer selects", swap_in("own", "workspace"))
        _panel(middle, "Swap-in, one layer in four selects", swap_in("shared", "side_by_side"))
        _panel(right, "FP8 index store", stores)
        bars, _ = left.get_legend_handles_labels()
        names = [f"SGLang {report['versions']['sglang']}", f"jitney, both on one {report['gpu']}"]
        figure.legend(bars, names, loc="outside lower center", ncols=2, frameon=False)
        figure.savefig(path, dpi=150, metadata={"Date": None})
