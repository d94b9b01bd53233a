"""Runs the manual's Python snippets, the shell snippets of docs/python.md, and the example."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import jitney
from manual import REPOSITORY, shell, snippets

DOCS = REPOSITORY / "docs"


# Adding a shell snippet fails here, until it has a test.
INSTALL, BENCHMARKS, COMPARISON, CHART = snippets("sh", DOCS / "python.md")


@pytest.fixture
def one_rank(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    dist = pytest.importorskip("torch.distributed")
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    yield
    dist.destroy_process_group()


@pytest.mark.usefixtures("empty_cache")
@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=code.split("(")[0][:40], marks=[pytest.mark.gpu] * ("torch." in code))
        for code in snippets("python", REPOSITORY / "README.md", *sorted(DOCS.glob("*.md")))
    ],
)
def test_snippet(code, request, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    if "gather_dp_counts" in code:
        request.getfixturevalue("one_rank")
    assert "assert" in code or "from jitney import" in code, "it must be able to fail"
    exec(code, {"jitney": jitney, "torch": "torch." in code and __import__("torch")})


@pytest.mark.gpu
def test_the_pytorch_example(capsys):
    runpy.run_path(str(DOCS / "examples" / "decode_with_pytorch.py"))
    assert capsys.readouterr().out.splitlines()[-1] == "batch 11 ran in the bucket of 16"


@pytest.mark.gpu
def test_the_sparse_cache_example(capsys, monkeypatch, tmp_path):
    config = {"index_topk": 2048, "kv_lora_rank": 512, "qk_rope_head_dim": 64}
    (tmp_path / "config.json").write_text(
        json.dumps({**config, "indexer_types": ["full", "shared"]})
    )
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path)])
    runpy.run_path(str(DOCS / "examples" / "sparse_cache.py"))
    hits, _, _, misses, _ = capsys.readouterr().out.split()
    assert 10 * 2047 <= int(hits) + int(misses) <= 10 * 2048


@pytest.fixture
def checkout(tmp_path):
    """Stands for the top of one, so that what the commands write stays out of the real one."""
    (tmp_path / "tools").symlink_to(REPOSITORY / "tools")
    return tmp_path


@pytest.mark.slow
def test_the_install(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    shell(INSTALL, REPOSITORY, tmp_path / "bin", PYTHONPATH="")
    code = "import jitney; print(jitney.get_prefix(), jitney.diagnose()['nvrtc']['path'])"
    (tmp_path / "kernels.json").write_text('{"kernels": [{"op": "stage"}]}')
    bare = "env -i JITNEY_CACHE_DIR=cache"  # nothing points at a toolkit
    package, nvrtc = shell(f'{bare} bin/python -c "{code}"', tmp_path).split()
    assert Path(package).is_relative_to(tmp_path)
    assert Path(nvrtc).resolve().is_relative_to(tmp_path)
    assert "1 compiled" in shell(f"{bare} bin/jitney prewarm kernels.json --arch 90", tmp_path)


@pytest.mark.gpu
def test_the_benchmarks(checkout):
    output = shell(BENCHMARKS, checkout)
    assert "DecodeGraphRunner.execute" in output
    assert "of the copy is hidden" in output


@pytest.mark.gpu
@pytest.mark.slow
def test_the_comparison(checkout):
    packages = checkout / "packages"
    search_path = os.pathsep.join([str(packages), *filter(None, [os.getenv("PYTHONPATH")])])
    script = COMPARISON + CHART
    shell(script, checkout, packages / "bin", PIP_TARGET=str(packages), PYTHONPATH=search_path)
    assert json.loads((checkout / "sglang.json").read_text())["passed"]


def test_the_chart(checkout):
    pytest.importorskip("matplotlib")
    times = {"jitney_us": 2.0, "sglang_us": 7.0}
    report = {
        "gpu": "a GPU",
        "versions": {"sglang": "1.0"},
        "grid": [
            {"step": step, "form": form, "row_bytes": 656, "batch": 1, "misses": 274, **times}
            for step, form in (("own", "workspace"), ("shared", "side_by_side"))
        ],
        "store": [{"tokens": 64, **times}],
    }
    (checkout / "sglang.json").write_text(json.dumps(report))
    shell(CHART, checkout)
    assert (checkout / "sglang.svg").read_text().count("<!-- 3.5\N{MULTIPLICATION SIGN} -->") == 3
