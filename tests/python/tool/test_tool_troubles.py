"""The tool among broken layers, links, odd names and signals."""

import contextlib
import os
import shutil
import signal
import subprocess
import time

import pytest

import jitney
from tool_runner import BAD_INPUT, FAILED


@pytest.fixture
def layer(tool):
    tool.text(f"prewarm {tool.scales(1)} --arch 90 --cache-dir layer")
    return tool.folder / "layer"


def replace_by_file(path):
    shutil.rmtree(path)
    path.touch()


def replace_by_broken_link(path):
    path.unlink()
    path.symlink_to("gone")


@pytest.mark.parametrize(
    "spoil",
    [
        shutil.rmtree,
        lambda layer: replace_by_file(layer / "v1"),
        lambda layer: replace_by_file(next(layer.glob("v1/*"))),
        lambda layer: replace_by_broken_link(next(layer.glob("v1/*/*.entry"))),
    ],
    ids=["missing", "v1", "a folder in it", "an entry's link"],
)
def test_everything_names_a_layer_that_cannot_be_read(tool, layer, spoil):
    spoil(layer)
    layers, named = {"JITNEY_CACHE_LAYERS": str(layer)}, f"cannot read {layer}"
    (problem,) = tool.json("cache verify", FAILED, **layers)["problems"]
    assert (problem["path"], problem["problem"]) == (str(layer), "unreadable")
    assert named in tool.text("cache stats", **layers)
    assert named in tool.text("doctor", FAILED, **layers)
    for command in "cache ls", "cache export all.bundle":
        tool.text(command, FAILED, **layers)
        assert named in tool.errors
    assert not (tool.folder / "all.bundle").exists()

    jitney.configure(cache_dir="none", cache_layers=[layer], strict=True)
    try:
        with pytest.raises(jitney.NotCachedError, match=named):
            jitney.Kernel(source=tool.folder / "scale.cu", entry="scale<1>", arch="sm_90").wait()
    finally:
        jitney.configure()


@pytest.mark.parametrize(
    "command", ["cp -rs $PWD/layer links", "mkdir -p links/v1; ln -s $PWD/layer/v1/* links/v1"]
)
def test_a_cache_of_links_is_seen_and_nothing_is_removed_through_them(tool, layer, command):
    subprocess.run(["sh", "-ec", command], cwd=tool.folder, check=True)
    layers = {"JITNEY_CACHE_LAYERS": "links"}
    assert len(tool.json("cache ls", **layers)["entries"]) == 1
    assert tool.json("cache stats", **layers)["entries"] == 1
    assert tool.json("doctor", **layers)["cache"]["entries"] == 1
    assert tool.json("cache verify", **layers)["sound"] == 1
    assert tool.json("cache export all.bundle", **layers)["exported"] == 1

    next(layer.glob("v1/*/*.entry")).write_text("damaged")
    assert tool.json("cache verify --cache-dir links", FAILED)["damaged"] == 1
    assert tool.json("cache prune --max-size 0 --cache-dir links")["removed"] == 0
    assert len([*layer.glob("v1/*/*.entry")]) == 1


def test_a_name_that_is_not_utf8_is_explained_and_works_from_inside(tool):
    folder = os.fsdecode(b"caf\xe9")
    (tool.folder / folder).mkdir()
    for name in tool.scales(1), "scale.cu", "model/config.json":
        shutil.copy(tool.folder / name, tool.folder / folder)
    for argument in f"{folder}/scales.json", f"--model {folder}":
        tool.text(f"prewarm {argument} --arch 90", BAD_INPUT)
        assert "not UTF-8" in tool.errors
    with pytest.raises(ValueError, match="not UTF-8"):
        jitney.prewarm(tool.folder / folder / "scales.json", arch="sm_90")
    tool.folder /= folder
    assert tool.json("prewarm scales.json --arch 90")["compiled"] == 1


def test_control_characters_are_shown_as_text(tool):
    title = "\x1b]0;x\x07\x9b"
    tool.write("m.json", {"kernels": [{"source": "scale.cu", "entry": f"scale<1 /*{title}*/>"}]})
    shown = tool.text("prewarm m.json --arch 90") + tool.errors + tool.text("cache ls")
    assert title in tool.json("cache ls")["entries"][0]["name"]
    tool.write("bad.json", {"kernels": [{"code": f"#error {title}", "entry": "k"}]})
    for line, code in [
        ("prewarm bad.json --arch 90", FAILED),
        (f"prewarm {title}.json --arch 90", BAD_INPUT),
        (f"buckets fit {title}", BAD_INPUT),
        (f"ops --{title}", BAD_INPUT),
    ]:
        shown += tool.text(line, code) + tool.errors
    with pytest.raises(ValueError, match="cannot open") as caught:
        jitney.prewarm(title, arch="sm_90")
    shown += str(caught.value)
    assert shown.count(r"\u001b]0;x\u0007\u009b") >= 7
    assert not set(shown) & set("\x1b\x07\x9b")


def test_an_export_that_is_terminated_leaves_no_file(tool, layer):
    def has_begun():
        handles = f"/proc/{process.pid}/fd"
        with contextlib.suppress(FileNotFoundError):  # it has closed one meanwhile
            return any(str(out) in os.readlink(f"{handles}/{n}") for n in os.listdir(handles))

    out = tool.folder / "out"
    out.mkdir()
    (tool.folder / "l").symlink_to(layer)
    process = tool.start("cache export out/all.bundle", JITNEY_CACHE_LAYERS=":".join("l" * 30_000))
    while not has_begun():
        time.sleep(0.001)
    process.terminate()
    assert process.wait() == -signal.SIGTERM
    assert os.listdir(out) == []
