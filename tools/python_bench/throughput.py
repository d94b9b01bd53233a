"""Tokens a second against the context's length, at equal GPU memory. It writes throughput.svg."""

from pathlib import Path
from typing import Any

import torch

from decoder import KEY_BYTES, Case, Decoder, Offloaded, Resident, time_layers
from workload import HOT_BUFFER_SIZE, ROW_BYTES

CONTEXTS = [size << 10 for size in (32, 56, 80, 104, 128)]
MODELS = {
    "Every layer selects, 61 layers": (False, 61),
    "One in four selects, 78 layers": (True, 78),
}
COLOURS = {"resident": "#777777", "offloaded": "#1f6fc4"}
PANEL_WIDTH, PLOT_WIDTH, PLOT_HEIGHT, MARGIN = 380, 290, 190, 50

Point = dict[str, Any]


def measure_point(context: int, shared: bool, layers: int) -> Point:
    """The memory is what 64 offloaded requests of the longest context take."""
    key_bytes, slot_bytes = KEY_BYTES / (4 if shared else 1), HOT_BUFFER_SIZE * ROW_BYTES
    memory = 64 * (slot_bytes + CONTEXTS[-1] * key_bytes)
    batches = {
        "resident": int(memory / (context * (ROW_BYTES + key_bytes))),
        "offloaded": int(memory / (slot_bytes + context * key_bytes)),
    }
    point: Point = {"context": context}
    for name, batch in batches.items():
        decoder = Decoder(Case(batch, context, shared, max_requests=batch))
        steps = {"resident": Resident(decoder).step}
        if name == "offloaded":
            steps[name] = Offloaded(decoder).step
        layer_time = time_layers(decoder, steps)[name]
        point[name] = {"batch": batch, "tokens_a_second": 1e6 * batch / (layers * layer_time)}
    print(point)
    return point


def _text(
    x: float, y: float, words: object, anchor: str = "middle", colour: str = "#333333"
) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def _panel(title: str, points: list[Point], top: int) -> list[str]:
    def x_of(context: int) -> float:
        return PLOT_WIDTH * (context - CONTEXTS[0]) / (CONTEXTS[-1] - CONTEXTS[0])

    def y_of(rate: float) -> float:
        return PLOT_HEIGHT * (1 - rate / top)

    parts = [_text(PLOT_WIDTH / 2, -30, title), _text(0, -12, "tokens a second")]
    for rate in range(0, top + 1, 500):
        parts.append(f'<path d="M0 {y_of(rate):.0f}h{PLOT_WIDTH}" stroke="#e4e4e4"/>')
        parts.append(_text(-14, y_of(rate) + 4, rate, "end"))
    parts += [_text(x_of(context), PLOT_HEIGHT + 18, f"{context >> 10}K") for context in CONTEXTS]
    parts.append(_text(PLOT_WIDTH / 2, PLOT_HEIGHT + 36, "context; each point shows its batch"))
    for name, colour in COLOURS.items():
        places = [(x_of(p["context"]), y_of(p[name]["tokens_a_second"])) for p in points]
        line = " ".join(f"{x:.0f},{y:.0f}" for x, y in places)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        for (x, y), point in zip(places, points, strict=True):
            parts.append(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="3" fill="{colour}"/>')
            parts.append(_text(x, y - 8, point[name]["batch"], colour=colour))
        parts.append(_text(PLOT_WIDTH, places[-1][1] - 24, name, "end", colour))
    return parts


def chart(models: dict[str, list[Point]]) -> str:
    rates = [
        p[name]["tokens_a_second"] for points in models.values() for p in points for name in COLOURS
    ]
    top = 500 * (int(max(rates)) // 500 + 1)
    size = f'width="{PANEL_WIDTH * len(models)}" height="{PLOT_HEIGHT + 2 * MARGIN}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    ]
    parts.append(f'<rect {size} fill="white"/>')
    for number, (title, points) in enumerate(models.items()):
        parts.append(f'<g transform="translate({number * PANEL_WIDTH + MARGIN + 10} {MARGIN})">')
        parts += [*_panel(title, points, top), "</g>"]
    return "\n".join([*parts, "</svg>", ""])


def measure() -> dict[str, Any]:
    models = {
        title: [measure_point(context, *model) for context in CONTEXTS]
        for title, model in MODELS.items()
    }
    Path("throughput.svg").write_text(chart(models))
    return {"gpu": torch.cuda.get_device_name(), "models": models}
