"""Lets one engine step as stock and as with the plugin in turn, so that only the plugin differs."""

from collections import defaultdict
from typing import Any

from jitney.engines import plugin_for
from jitney.engines._hook import Hook
from tools.engine_check.runs import Result, Run


def hooks_of(run: Run) -> list[Hook]:
    return list(plugin_for(run.engine).hooks) if run.side == "jitney" else []


def what_ran(run: Run) -> Result:
    return {
        "served": [hook.name for hook in hooks_of(run) if hook.served],
        "left": [hook.name for hook in hooks_of(run) if hook.declined or hook.left_because],
    }


class Sides:
    """Each side has graphs of its own, which the engine keeps in the dicts that are named."""

    def __init__(self, run: Run, *graph_tables: str) -> None:
        self._hooks = hooks_of(run)
        self._left: dict[str, list[str]] = {run.side: []}
        if self._hooks:
            self._left["stock"] = [hook.name for hook in self._hooks]
            self._left |= {f"less {names}": names.split(",") for names in run.without}
        self.names = list(self._left)
        self._tables = graph_tables
        self._graphs: dict[tuple[str, str], dict[Any, Any]] = defaultdict(dict)
        self.owner: Any = None  # of those dicts

    def use(self, side: str) -> None:
        for hook in self._hooks:
            if hook.left_because in (None, __name__):
                hook.left_because = __name__ if hook.name in self._left[side] else None
        for table in self._tables:
            setattr(self.owner, table, self._graphs[side, table])
