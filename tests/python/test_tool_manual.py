"""Runs the shell snippets of the pages on the tool, with the files that docs/cli.md shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["cli.md", "containers.md"])
def test_snippets(page, tmp_path):
    files = re.findall(r"```\w+\n(// (\S+)\n.*?)```", (DOCS / "cli.md").read_text(), re.DOTALL)
    for text, name in files:
        (tmp_path / name).write_text(text)
    script = "".join(re.findall(r"```sh\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    result = subprocess.run(
        ["sh", "-ec", script],
        cwd=tmp_path,
        env={**os.environ, "PATH": path, "JITNEY_CACHE_DIR": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
        check=False,
    )

    assert result.returncode == 0, result.stderr
    assert "6 compiled, 0 cached, 0 failed" in result.stdout
    assert re.search(r"imported [1-9]", result.stdout)
