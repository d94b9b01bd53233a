"""What scripts rely on in the environment's variables, as the tool shows it."""

import fcntl
from pathlib import Path

import pytest

from tool_runner import BAD_INPUT, FAILED, counts


def test_the_caches_folder(tool):
    def folder(options="", **variables):
        return tool.json(f"cache stats {options}", **variables)["folders"][0]["path"]

    home, xdg = str(tool.folder / "home"), str(tool.folder / "xdg")
    assert folder("--cache-dir option") == str(tool.folder / "option")
    assert folder(XDG_CACHE_HOME=xdg) == str(tool.folder / "cache")
    assert folder(JITNEY_CACHE_DIR="", XDG_CACHE_HOME=xdg, HOME=home) == f"{xdg}/jitney"
    assert folder(JITNEY_CACHE_DIR="", HOME=home) == f"{home}/.cache/jitney"
    assert counts(tool.json("prewarm stage.json --arch 90", FAILED, JITNEY_CACHE_DIR="none"))[2]


@pytest.mark.parametrize("no_compiling", [{"JITNEY_STRICT": "1"}, {"JITNEY_NVRTC": "none"}])
def test_layers_serve_where_nothing_may_compile(tool, no_compiling):
    line = "prewarm stage.json --arch 90"
    tool.json(f"{line} --cache-dir layer")
    assert counts(tool.json(line, FAILED, **no_compiling)) == [0, 0, 1, 0]
    (kernel,) = tool.json(line, JITNEY_CACHE_LAYERS="layer:model", **no_compiling)["kernels"]
    assert Path(kernel["path"]).is_relative_to(tool.folder / "layer")


def test_work_that_the_cap_evicts_has_failed(tool):
    line = f"prewarm {tool.scales(1, 2, 3)} --arch 90 -j 1"
    assert tool.json("cache stats", JITNEY_CACHE_MAX_SIZE="2G")["max_bytes"] == 2 << 30
    report = tool.json(line, FAILED, JITNEY_CACHE_MAX_SIZE="1K")
    assert counts(report) == [1, 0, 2, 0]
    assert "JITNEY_CACHE_MAX_SIZE" in report["kernels"][0]["error"]
    assert "JITNEY_CACHE_MAX_SIZE" in tool.errors.splitlines()[-1]

    tool.json(line)
    tool.json("cache export bundle")
    report = tool.json("cache import bundle --cache-dir small", FAILED, JITNEY_CACHE_MAX_SIZE="1K")
    assert report["evicted"] == 2
    assert "JITNEY_CACHE_MAX_SIZE" in tool.errors.splitlines()[-1]


def test_compile_threads(tool):
    line = "prewarm stage.json --arch 90"
    for option, jobs in [("", 7), ("-j 3", 3), ("--jobs 5", 5)]:
        assert tool.json(f"{line} {option}", JITNEY_COMPILE_THREADS="7")["jobs"] == jobs


def test_the_lock_timeout(tool):
    line = "prewarm stage.json --arch 90"
    entry = Path(tool.json(line)["kernels"][0]["path"])
    entry.unlink()
    with open(f"{entry}.lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert tool.json(line, JITNEY_LOCK_TIMEOUT_MS="7")["compiled"] == 1
    assert "7 ms" in tool.errors


def test_the_toolchain(tool):
    link = tool.folder / "linked"
    link.symlink_to(Path(tool.json("doctor")["nvrtc"]["path"]).parent)
    tool.write("include/cuda.h", "#define CUDA_VERSION 12040\n")
    report = tool.json("doctor", JITNEY_NVRTC=str(link), JITNEY_TOOLKIT_INCLUDE="include")
    assert Path(report["nvrtc"]["path"]).parent.samefile(link)
    assert report["toolkit"]["include_paths"] == [str(tool.folder / "include")]
    report = tool.json("doctor", JITNEY_NVRTC="none", JITNEY_TOOLKIT_INCLUDE="none")
    assert (report["nvrtc"], report["toolkit"], report["record_path"]) == (None, None, None)
    tool.json("doctor", FAILED, JITNEY_NVRTC="absent")


def test_a_recording_is_a_manifest(tool, gpu):
    demo = tool.json("demo --model model --requests 1 --tokens 1", JITNEY_RECORD="used.json", **gpu)
    compiled = demo["statistics"]["compiled"]
    assert counts(tool.json("prewarm used.json --arch 90")) == [0, compiled, 0, 0]


@pytest.mark.parametrize("name", ["CACHE_MAX_SIZE", "STRICT", "COMPILE_THREADS", "LOCK_TIMEOUT_MS"])
def test_a_bad_variable_is_bad_input(tool, name):
    assert tool.text("cache ls", BAD_INPUT, **{f"JITNEY_{name}": "lots"}) == ""
    assert f"JITNEY_{name}" in tool.errors


def test_nvcc_can_be_turned_off(tool):
    item = {"source": "scale.cu", "entry": "scale<2>", "compiler": "nvcc"}
    line = f"prewarm {tool.write('m.json', {'kernels': [item]})} --arch 90"
    assert tool.json(line, FAILED, JITNEY_NVCC="none")["failed"] == 1


def test_line_information_reaches_every_kernel_and_an_export(tool):
    def have_lines(**variables):
        report = tool.json(f"prewarm stage.json {tool.scales(1)} --arch 90", **variables)
        return [b".debug_line" in Path(one["path"]).read_bytes() for one in report["kernels"]]

    export = "cache export bundle --manifest stage.json"
    assert have_lines() == [False, False]
    assert tool.json(export)["exported"] == 1
    tool.text(export, FAILED, JITNEY_LINEINFO="1")
    assert "the cache lacks 1 of the manifest's kernels, such as stage" in tool.errors
    assert have_lines(JITNEY_LINEINFO="1") == [True, True]
    assert tool.json(export, JITNEY_LINEINFO="1")["exported"] == 1
