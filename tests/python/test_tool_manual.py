"""Runs the manual's command lines for the tool, with the files that docs/cli.md shows."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert found, f"{page} has no {language} block"
    return found


@pytest.fixture
def shell(tmp_path):
    """Runs a script that must succeed, in a folder with the manual's files. Returns its output."""
    for text in blocks("docs/cli.md", "(?:jsonc|cuda)"):
        (tmp_path / text.split()[1]).write_text(text)  # each starts with "// <name>"
    usual = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "JITNEY_CACHE_DIR": str(tmp_path / "cache"),
    }

    def run(script, **variables):
        result = subprocess.run(
            ["sh", "-ec", script],
            cwd=tmp_path,
            env={**usual, **variables},
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == 0, f"{script}\n{result.stderr}"
        return result.stdout

    return run


@pytest.mark.parametrize("page", ["docs/cli.md", "docs/containers.md"])
def test_shell_blocks(page, shell):
    output = shell("".join(blocks(page, "sh")))
    assert "6 compiled, 0 cached, 0 failed" in output
    assert re.search(r"imported [1-9]", output)


def test_the_readme(shell):
    lines = re.findall(r"^jitney .*", "".join(blocks("README.md", "sh")), re.MULTILINE)
    assert re.search(r"[1-9]\d* compiled, 0 cached, 0 failed", shell("\n".join(lines)))


def test_the_executors_console_blocks(shell):
    for block in blocks("docs/executor.md", "console"):
        command, output = block.removeprefix("$ ").split("\n", 1)
        assert shell(command) == output


def test_the_dockerfile(shell, tmp_path):
    """A folder stands for each stage's root. The second shares the first's jitney, but no NVRTC."""
    if not list(ROOT.glob("build/dist/jitney-*.whl")):
        pytest.skip("needs the wheel that tools/test.sh builds")
    shutil.copytree(ROOT / "build/dist", tmp_path / "dist")
    site = tmp_path / "site"
    installed = {"PATH": f"{site}/bin:{Path(sys.executable).parent}:{os.defpath}"}
    installed |= {"PYTHONPATH": str(site), "PIP_TARGET": str(site)}
    installed |= {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1"}  # so the NVRTC here stands in
    nvrtcs = iter([json.loads(shell("jitney doctor --json"))["nvrtc"]["path"], "none"])

    def under(stage, text):
        return re.sub(r"(?<![^\s=])/", f"{tmp_path}/{stage}/", text)

    outputs = []
    (dockerfile,) = blocks("docs/containers.md", "dockerfile")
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
