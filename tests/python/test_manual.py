"""Runs each Python snippet of docs/python.md, and the PyTorch example."""

import re
import runpy
from pathlib import Path

import pytest

import jitney

DOCS = Path(__file__).parents[2] / "docs"
SNIPPETS = re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL)


@pytest.fixture
def one_rank():
    dist = pytest.importorskip("torch.distributed")
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    yield
    dist.destroy_process_group()


@pytest.mark.usefixtures("empty_cache")
@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=code.split("(")[0][:40], marks=[pytest.mark.gpu] * ("torch." in code))
        for code in SNIPPETS
    ],
)
def test_snippet(code, request, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    if "gather_dp_counts" in code:
        monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
        request.getfixturevalue("one_rank")
    assert "assert" in code
    exec(code, {"jitney": jitney, "torch": "torch." in code and __import__("torch")})


@pytest.mark.gpu
def test_the_pytorch_example(capsys):
    runpy.run_path(str(DOCS / "examples" / "decode_with_pytorch.py"))
    assert capsys.readouterr().out.splitlines()[-1] == "batch 11 ran in the bucket of 16"
