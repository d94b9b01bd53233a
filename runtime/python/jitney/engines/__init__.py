"""The plugins that run a stock engine on jitney's kernels. docs/guide/engines.md is their manual.

An engine calls its entry point here in every process, whether or not jitney is wanted. So this
module imports no adapter, and no framework, until JITNEY_ENGINES names that engine.
"""

import importlib
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jitney.engines._plugin import Plugin

__all__: list[str] = []

# Each is the name of an engine's distribution, and of the adapter here that defines its PLUGIN.
ENGINES = ("sglang", "vllm")


def switched_on() -> list[str]:
    names = os.environ.get("JITNEY_ENGINES", "").lower().replace(",", " ").split()
    for name in names:
        if name not in ENGINES:
            raise ValueError(f"JITNEY_ENGINES: expected any of {', '.join(ENGINES)}, got {name!r}")
    return names


def plugin_for(engine: str) -> "Plugin":
    plugin: Plugin = importlib.import_module(f"{__name__}.{engine}").PLUGIN
    return plugin


def start_sglang() -> None:
    if "sglang" in switched_on():
        plugin_for("sglang").start()


def start_vllm() -> None:
    if "vllm" in switched_on():
        plugin_for("vllm").start()
