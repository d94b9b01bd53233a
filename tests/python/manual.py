"""Finds the manual's snippets, and runs those for the shell."""

import os
import re
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]


def snippets(language, *pages):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    found = [code for page in pages for code in pattern.findall((REPOSITORY / page).read_text())]
    assert found, f"no {language} snippet in {pages}"
    return found


def shell(script, folder, *programs, **variables):
    """Returns the output of a script that must succeed. `programs` are folders to search first."""
    path = ":".join(map(str, [*programs, Path(sys.executable).parent, os.environ["PATH"]]))
    environment = {**os.environ, "PATH": path, **variables}
    result = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, f"{script}\n{result.stdout}{result.stderr}"
    return result.stdout
