"""Runs the manual's command lines for the tool, with the files that the guide shows."""

import functools
import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import manual
from manual import REPOSITORY, snippets

SHIPPING = "docs/guide/shipping.md"


@pytest.fixture
def shell(tmp_path):
    """Runs a script that must succeed, in a folder with the manual's files. Returns its output."""
    for text in snippets("(?:jsonc|cuda)", SHIPPING):
        (tmp_path / text.split()[1]).write_text(text)  # each starts with "// <name>"
    return functools.partial(
        manual.shell, folder=tmp_path, JITNEY_CACHE_DIR=str(tmp_path / "cache")
    )


@pytest.mark.parametrize("page", ["docs/reference/tool.md", SHIPPING])
def test_shell_blocks(page, shell):
    output = shell("".join(snippets("sh", page)))
    assert "6 compiled, 0 cached, 0 failed" in output
    assert re.search(r"imported [1-9]", output)


def test_the_readme(shell):
    lines = re.findall(r"^jitney .*", "".join(snippets("sh", "README.md")), re.MULTILINE)
    assert re.search(r"[1-9]\d* compiled, 0 cached, 0 failed", shell("\n".join(lines)))


def test_the_executors_console_blocks(shell):
    for block in snippets("console", "docs/guide/graphs.md"):
        command, output = block.removeprefix("$ ").split("\n", 1)
        assert shell(command) == output


def test_the_dockerfile(shell, tmp_path):
    """A folder stands for each stage's root. The second shares the first's jitney, but no NVRTC."""
    if not list(REPOSITORY.glob("build/dist/jitney-*.whl")):
        pytest.skip("needs the wheel that tools/test.sh builds")
    shutil.copytree(REPOSITORY / "build/dist", tmp_path / "dist")
    site = tmp_path / "site"
    installed = {"PATH": f"{site}/bin:{Path(sys.executable).parent}:{os.defpath}"}
    installed |= {"PYTHONPATH": str(site), "PIP_TARGET": str(site)}
    installed |= {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1"}  # so the NVRTC here stands in
    nvrtcs = iter([json.loads(shell("jitney doctor --json"))["nvrtc"]["path"], "none"])

    def under(stage, text):
        return re.sub(r"(?<![^\s=])/", f"{tmp_path}/{stage}/", text)

    outputs = []
    (dockerfile,) = snippets("dockerfile", SHIPPING)
    for line in filter(None, dockerfile.splitlines()):
        instruction, *words = line.split()
        if instruction == "FROM":
            stage, variables = words[-1], {**installed, "JITNEY_NVRTC": next(nvrtcs)}
        elif instruction == "ENV":
            variables |= dict(under(stage, word).split("=") for word in words)
        elif instruction == "COPY" and words[0].startswith("--from="):
            source = under(words[0].removeprefix("--from="), words[1])
            shutil.copytree(source, under(stage, words[2]))
        elif instruction == "COPY":
            folder = under(stage, words.pop())
            shell(f"mkdir -p {folder}; cp {' '.join(words)} {folder}")
        else:
            assert instruction == "RUN"
            outputs.append(shell(under(stage, line.removeprefix("RUN ")), **variables))

    compiled = re.match(r"([1-9]\d*) compiled, 0 cached, 0 failed", outputs[-2])[1]
    assert outputs[-1].startswith(f"0 compiled, {compiled} cached, 0 failed")
