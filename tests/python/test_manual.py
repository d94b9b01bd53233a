"""Runs the manual's programs and its install command, and follows its links."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import jitney
from manual import REPOSITORY, shell, snippets

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]

# Adding a shell snippet fails here, until it has a test. tests/packaging runs the second.
INSTALL, _ = snippets("sh", DOCS / "guide" / "setup.md")


def programs():
    """A snippet that continues another runs after it."""
    code = ""
    for snippet in snippets("python", *PAGES):
        assert "assert" in snippet, "it must be able to fail"
        code = code + snippet if snippet.startswith("# Continued") else snippet
        # The emulator has only the built-in kernels, and its captures run the step.
        only_on_gpu = "torch." in code and bool(re.search(r"Kernel|TensorMap|hook=", code))
        name = re.search(r"jitney\.(\w+)", snippet)[1]
        yield pytest.param(code, id=name, marks=[pytest.mark.gpu] * only_on_gpu)


@pytest.fixture
def one_rank(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    dist = pytest.importorskip("torch.distributed")
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    yield
    dist.destroy_process_group()


def for_the_emulator(code, request, monkeypatch):
    """Its tensors are PyTorch's on the host, and it pins memory of its own."""
    import torch

    from kv_cache.emulation import emulate

    request.getfixturevalue("graphs")
    pin = emulate(monkeypatch, "store_index_k", "gather_index_k", "hisparse_load")
    monkeypatch.setattr("jitney._graphs.host_draws._torch_state_for", lambda _: b"")  # as on a GPU
    monkeypatch.setattr(torch.Tensor, "pin_memory", pin)
    return code.replace('"cuda"', '"cpu"')


@pytest.mark.usefixtures("empty_cache")
@pytest.mark.parametrize("code", list(programs()))
def test_program(code, request, monkeypatch, tmp_path):
    names = {"jitney": jitney}
    if "torch." in code:
        names["torch"] = pytest.importorskip("torch")
        request.getfixturevalue("device")
        if request.config.getoption("--emulated"):
            code = for_the_emulator(code, request, monkeypatch)
    if "torch.distributed" in code:
        request.getfixturevalue("one_rank")
    monkeypatch.chdir(tmp_path)  # only now, as the emulator's path may be relative
    exec(code, names)


def test_cpp_snippets_are_lines_of_the_examples():
    examples = "".join(path.read_text() for path in (DOCS / "examples").glob("*.cpp"))
    for line in "".join(snippets("cpp", *PAGES)).splitlines():
        assert line.strip() in examples


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_links(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors_of(target))

    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page))
    assert [link for link in links if not resolves(link)] == []


@pytest.mark.gpu
def test_the_pytorch_example(capsys):
    runpy.run_path(str(DOCS / "examples" / "decode_with_pytorch.py"))
    assert capsys.readouterr().out.splitlines()[-1] == "batch 11 ran in the bucket of 16"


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
def test_the_benchmarks(tmp_path):
    bench = f"python {REPOSITORY}/tools/python_bench"
    assert "DecodeGraphRunner.execute" in shell(f"{bench} overheads", tmp_path)
