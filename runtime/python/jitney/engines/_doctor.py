"""The part of `jitney doctor` that only Python can see: the engines installed beside jitney."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator

from jitney._types import Json
from jitney.engines import ENGINES, plugin_for, switched_on
from jitney.engines._plugin import installed_version, with_reasons

_FAILED = 1
_CORRECT_IT = "Correct the variable, or unset it."
_NO_PROBLEMS = "No problems.\n"


def run(tool: str, arguments: list[str], engines: list[Json], problems: list[Json]) -> int:
    """Runs the native tool's doctor, and adds what `examine` found to its report."""
    native = subprocess.run([tool, *arguments], stdout=subprocess.PIPE)
    if not native.stdout:  # it has said why
        return native.returncode
    output = os.fsdecode(native.stdout)  # it holds paths
    if "--json" in arguments:
        report = json.loads(output)
        report |= {"engines": engines, "problems": report["problems"] + problems}
        print(json.dumps(report, indent=2))
    else:
        sys.stdout.buffer.write(os.fsencode(_text(output, engines, problems)))
    return native.returncode or (_FAILED if any(each["serious"] for each in problems) else 0)


def examine() -> tuple[list[Json], list[Json]]:
    """The installed engines, and their problems. One is serious if its plugin is switched on."""
    try:
        wanted, problems = switched_on(), []
    except ValueError as error:
        wanted, problems = [], [_problem(True, str(error), _CORRECT_IT)]
    engines = []
    for name in ENGINES:
        if version := installed_version(name):
            try:
                engines.append(_engine(name, version, name in wanted))
            except ValueError as error:
                problems.append(_problem(name in wanted, str(error), _CORRECT_IT))
            except ImportError as error:
                problem = f"the plugin for {name} cannot be loaded: {error}"
                problems.append(
                    _problem(name in wanted, problem, f"Install all that {name} needs.")
                )
        elif name in wanted:
            problem = f"JITNEY_ENGINES names {name}, which is not installed"
            problems.append(_problem(True, problem, "Install both in one Python environment."))
    return engines, [*problems, *_unsupported(engines)]


def _engine(name: str, version: str, is_on: bool) -> Json:
    plugin = plugin_for(name)
    left = plugin.obstacles()
    on_request = list(plugin.left_on_request()) if is_on else []
    tested = plugin.tested_versions
    return {
        "name": name,
        "version": version,
        "tested_version": version if version in tested else tested[-1],
        "switched_on": is_on,
        "supported": not left,
        "takes_over": [hook.name for hook in plugin.hooks if hook.name not in [*left, *on_request]],
        "leaves_alone": left,
        "leaves_on_request": on_request,
    }


def _unsupported(engines: list[Json]) -> Iterator[Json]:
    for engine in engines:
        if left := engine["leaves_alone"]:
            yield _problem(
                engine["switched_on"],
                f"{engine['name']} {engine['version']} keeps its own {with_reasons(left)}",
                f"Install {engine['name']} {engine['tested_version']}, with PyTorch for CUDA.",
            )


def _problem(serious: bool, problem: str, remedy: str) -> Json:
    return {"serious": serious, "problem": problem, "remedy": remedy}


def _text(native: str, engines: list[Json], problems: list[Json]) -> str:
    rows, _, ending = native.partition("\n\n")
    paragraphs = [] if problems and ending == _NO_PROBLEMS else [ending]
    for each in problems:
        label = "problem" if each["serious"] else "note"
        paragraphs.append(f"{label}: {each['problem']}\n  {each['remedy']}\n")
    return "\n".join([rows, *map(_row, engines), "", *paragraphs])


def _row(engine: Json) -> str:
    name, version, tested = engine["name"], engine["version"], engine["tested_version"]
    if engine["supported"]:
        verdict = "supported" if version == tested else f"untested, but its hooks match {tested}'s"
    else:
        verdict = "partly supported" if engine["takes_over"] else "not supported"
    switch = "on" if engine["switched_on"] else f"off without JITNEY_ENGINES={name}"
    if on_request := engine["leaves_on_request"]:
        switch += f", but for {', '.join(on_request)}"
    return f"engine   {name} {version}: {verdict}; the plugin is {switch}"
