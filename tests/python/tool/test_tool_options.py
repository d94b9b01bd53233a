"""What scripts rely on in the `jitney` tool: its options and exit codes."""

import json
import os
import signal
from pathlib import Path

import pytest

from tool_runner import BAD_INPUT, FAILED, counts


def values(report, op, param):
    return {kernel["params"][param] for kernel in report["kernels"] if kernel["op"] == op}


COMMANDS = ["prewarm", "cache", "ops", "doctor", "demo", "bench", "size", "buckets", "buckets fit"]
COMMANDS += [f"cache {name}" for name in ("ls", "stats", "verify", "prune", "export", "import")]


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_and_unknown_options(tool, command):
    assert tool.text(f"{command} --help") == tool.text(f"{command} -h") != ""
    assert tool.text(f"{command} --no-such-option", BAD_INPUT) == ""


def test_version(tool):
    assert tool.text("--version") == f"jitney {tool.json('doctor')['version']}\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "prewarm"),
        ("warm", "warm"),
        ("cache", "subcommand"),
        ("prewarm", "--model"),
        ("prewarm absent.json", "absent.json"),
        ("prewarm sizes.txt --arch 90", "sizes.txt"),
        ("prewarm --model stage.json", "index_topk"),
        ("prewarm stage.json", "--arch"),
        ("prewarm stage.json --arch hopper", "hopper"),
        ("prewarm stage.json --arch 90 -j -3", "jobs"),
        ("prewarm stage.json --arch 90 --page-size 32", "model"),
        ("prewarm --model model --arch 90 --page-size 48", "48"),
        ("cache prune --max-size big", "big"),
        ("cache prune --max-size 0 --cache-dir ''", "--cache-dir"),
        ("cache export", "file"),
        ("cache export bundle", "bundle"),
        ("cache import stage.json", "stage.json"),
        ("demo --model ''", "--model"),
        ("demo --requests 0", "--requests"),
        ("demo --tokens 0", "--tokens"),
        ("demo --batch 0", "--batch"),
        ("demo --context -1", "--context"),
        ("bench everything", "everything"),
        ("buckets fit absent.txt", "absent.txt"),
        ("buckets fit scale.cu", "scale.cu"),
        ("buckets fit sizes.txt --count 0", "--count"),
        ("buckets fit sizes.txt --count 99999999999999999999", "--count"),
        ("buckets fit sizes.txt --max -1", "max"),
        ("buckets fit sizes.txt --multiple-of 0", "--multiple-of"),
    ],
)
def test_bad_input_exits_2_and_does_nothing(tool, line, cause):
    assert tool.text(line, BAD_INPUT) == ""
    assert cause in tool.errors
    assert not (tool.folder / "cache").exists()


def test_prewarm_counts_and_statuses(tool):
    line = f"prewarm {tool.scales(1, 'oops')} stage.json --arch sm_90"
    assert counts(tool.json(f"{line} --dry-run", FAILED)) == [0, 0, 0, 3]
    cold = tool.json(line, FAILED)
    assert counts(cold) == [2, 0, 1, 0]
    assert [kernel["status"] for kernel in cold["kernels"]] == ["compiled", "failed", "compiled"]
    assert "oops" in cold["kernels"][1]["error"]
    warm = tool.json(f"{line} --dry-run", FAILED)
    assert [kernel["status"] for kernel in warm["kernels"]] == ["cached", "missing", "cached"]
    assert sorted(Path(kernel["path"]) for kernel in warm["kernels"][::2]) == tool.entries()
    assert counts(tool.json("prewarm stage.json --arch sm_90 --dry-run")) == [0, 1, 0, 0]


def test_prewarm_targets(tool):
    line = "prewarm --arch 8.0 8.6+PTX stage.json --arch=sm_89;90a --arch 90,100 --dry-run"
    targets = {kernel["arch"] for kernel in tool.json(line, FAILED)["kernels"]}
    assert targets == {"sm_80", "sm_86", "sm_89", "sm_90", "sm_90a", "sm_100"}


def test_prewarm_defaults_to_what_a_launch_here_would_take(tool, gpu):
    (kernel,) = tool.json("prewarm stage.json", **gpu)["kernels"]
    assert (kernel["status"], kernel["arch"], kernel["device"]) == ("compiled", "sm_90", 0)
    tool.json(f"prewarm {tool.scales(1)} --arch sm_90a")
    (kernel,) = tool.json("prewarm scales.json", **gpu)["kernels"]
    assert (kernel["status"], kernel["arch"]) == ("cached", "sm_90a")


def test_prewarm_of_a_model(tool):
    line = "prewarm --model model/config.json --arch 90 --dry-run"
    usual = tool.json(line, FAILED)
    assert values(usual, "hisparse_load", "hot_buffer_size") >= {16, 4096, 6144}
    assert values(usual, "hisparse_load", "item_size_bytes") >= {656, 1152}
    assert values(usual, "store_index_k", "page_size") >= {64}
    choices = "--hot-buffer-size 32 --hot-buffer-size 064 --page-size 1,16 --queries 2"
    chosen = tool.json(f"{line} {choices}", FAILED)
    assert values(chosen, "hisparse_load", "hot_buffer_size") == {32, 64}
    assert values(chosen, "hisparse_load", "queries") == {2}
    assert values(chosen, "store_index_k", "page_size") == {1, 16, 64}  # the last is the cache's


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_prewarm_keeps_what_was_finished(tool, number):
    process = tool.start(f"prewarm {tool.scales(*range(500))} --arch 90 -j 2 --json")
    process.stderr.readline()
    process.send_signal(number)
    report = json.loads(process.communicate()[0])
    assert process.returncode == 128 + number
    assert report["missing"] > 0
    assert tool.json("cache verify")["sound"] >= report["compiled"] > 0


def test_a_cache_is_shipped_checked_and_pruned(tool):
    tool.json(f"prewarm {tool.scales(1, 2)} --arch 90 --cache-dir built")
    assert tool.json("cache export bundle --cache-dir built")["exported"] == 2
    assert tool.json("cache import bundle --cache-dir cache")["imported"] == 2
    assert tool.json("cache import bundle")["present"] == 2
    listed = tool.json("cache ls --cache-dir built")["entries"]
    assert {entry["name"] for entry in listed} == {"scale<1>", "scale<2>"}
    assert tool.json("cache stats --cache-dir built")["entries_by_arch"] == {"sm_90": 2}
    assert tool.json("cache prune --max-size 2G --cache-dir built")["removed"] == 0
    assert tool.json("cache prune --max-size 0 --cache-dir built")["removed"] == 2

    tool.entries()[0].write_text("damaged")
    assert tool.json("cache export other", FAILED)["damaged"] == 1
    assert tool.json("cache verify", FAILED)["damaged"] == 1
    assert tool.json("cache verify --cache-dir cache")["sound"] == 1
    os.truncate(tool.folder / "bundle", (tool.folder / "bundle").stat().st_size - 1)
    report = tool.json("cache import bundle --cache-dir third", FAILED)
    assert (report["imported"], report["damaged"]) == (1, 1)


def test_ops(tool):
    ops = {op["name"]: [param["name"] for param in op["params"]] for op in tool.json("ops")["ops"]}
    rows = {"item_size_bytes", "layout"}
    for name, params in {
        "store_index_k": {"dtype", "index_dtype", "page_size", "scale_format", "rounding"},
        "gather_index_k": {"page_size"},
        "store_mla_fp8": {"row_format"},
        "hisparse_load": {"top_k", "hot_buffer_size", "queries", *rows},
        "hisparse_copy": rows,
        "hisparse_transfer": rows,
        "hisparse_reset": set(),
        "stage": set(),
    }.items():
        assert params <= set(ops[name])


def test_doctor_fails_for_a_problem_and_not_for_a_note(tool):
    report = tool.json("doctor --cache-dir chosen")
    assert report["cache"]["folders"][0]["path"] == str(tool.folder / "chosen")
    assert report["gpus"] == []
    assert {problem["serious"] for problem in report["problems"]} == {False}
    tool.json("doctor --cache-dir scale.cu/cache", FAILED)


def test_the_demo_without_a_gpu_compiles_all_that_it_needs_with_one(tool, gpu):
    line = "demo --model model --requests 5 --tokens 12 --batch 3 --context 100 --cache-dir own"
    report = tool.json(line)
    assert (report["gpu"], report["run"]) == (None, None)
    assert report["statistics"]["compiled"] == tool.json("cache stats --cache-dir own")["entries"]
    run = tool.json(line, JITNEY_STRICT="1", **gpu)["run"]
    assert (run["requests"], run["largest_batch"]) == (5, 3)
    assert 100 < run["longest_context"] <= 112


def test_a_demo_that_cannot_compile_fails(tool):
    assert tool.text("demo", FAILED, JITNEY_STRICT="1") == ""


def test_bench_skips_what_needs_a_gpu(tool):
    sections = ["call_cost", "executor"]
    report = tool.json(f"bench {' '.join(sections)} ladder_fit start_up --cache-dir own")
    assert (report["gpu"], report["skipped"]) == (None, sections)
    assert {figure["section"] for figure in report["figures"]} == {"ladder_fit", "start_up"}
    assert "prewarming" in tool.text("bench --help")  # which takes a minute to run


@pytest.mark.gpu
def test_the_demo_and_bench_on_a_real_gpu(tool):
    tool.variables["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0")
    assert counts(tool.json("prewarm stage.json")) == [1, 0, 0, 0]
    assert tool.json("demo --requests 2")["run"]["requests"] == 2
    assert {figure["unit"] for figure in tool.json("bench call_cost")["figures"]} == {"us"}


def test_buckets_fit(tool):
    report = tool.json("buckets fit sizes.txt --count 2 --max 22 --multiple-of 4")
    assert (report["buckets"], report["padded_rows"]) == ([4, 24], 1 + 1 + 15 + 3)
    assert (report["steps"], report["steps_above"]) == (4, 1)
    assert report["linear"]["padded_rows"] == 21 + 21 + 15 + 3
    assert report["decode"]["buckets"] == [4, 8, 16, 24]
    assert len(tool.json("buckets fit -", stdin="\n".join(map(str, range(1, 30))))["buckets"]) == 10
