"""What scripts rely on in the `jitney` tool: options, exit codes, variables and JSON.

Every later release must pass these tests. Add to them, and change nothing that they assert.
"""

import fcntl
import json
import os
import re
import signal
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOL = Path(sys.executable).with_name("jitney")
EMULATED_DRIVER = ROOT / "build/tests/python/libcuda.so.1"

SCALE = "template <int N> __global__ void scale(int* x) { *x *= N; }"
MODEL = {"index_topk": 8, "kv_lora_rank": 512, "qk_rope_head_dim": 64, "num_hidden_layers": 2}
DONE, FAILED, BAD_INPUT = 0, 1, 2


class Tool:
    """Runs the tool in a scratch folder, with no GPU and no settings but the toolchain's."""

    def __init__(self, folder):
        self.folder = folder
        self.reports = []
        toolchain = ("JITNEY_NVRTC", "JITNEY_TOOLKIT_INCLUDE")
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if name in toolchain or not name.startswith(("JITNEY_", "XDG_"))
        }
        self.variables |= {"JITNEY_CACHE_DIR": "cache", "CUDA_VISIBLE_DEVICES": ""}
        self.write("stage.json", {"kernels": [{"op": "stage"}]})
        self.write("model/config.json", {**MODEL, "indexer_types": ["full", "shared"]})
        self.write("sizes.txt", "3\n3\n9\n21\n500\n")
        self.write("scale.cu", SCALE)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return name

    def scales(self, *factors):
        item = {"source": "scale.cu", "entry": "scale<{N}>", "params": {"N": factors}}
        return self.write("scales.json", {"kernels": [item]})

    def start(self, line, **variables):
        """`line` is split at spaces, and '' in it is an empty word."""
        return subprocess.Popen(
            [TOOL, *(word.replace("''", "") for word in line.split())],
            cwd=self.folder,
            env={**self.variables, **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def text(self, line, code=DONE, stdin="", **variables):
        process = self.start(line, **variables)
        output, self.errors = process.communicate(stdin)
        assert process.returncode == code, self.errors
        return output

    def json(self, line, code=DONE, **more):
        """Also holds the report to the types that are listed for its command."""
        report = json.loads(self.text(line + " --json", code, **more))
        command = re.match(r"(cache |buckets )?\w+", line)[0].replace(" ", "_")
        self.reports.append((command, report))
        assert changed_types(types_in([(command, report)])) == []
        return report

    def entries(self):
        return sorted(self.folder.glob("cache/**/*.entry"))


@pytest.fixture
def tool(tmp_path):
    return Tool(tmp_path)


@pytest.fixture
def gpu():
    """The variables that give the tool a GPU: the emulator, on which the tiny model runs."""
    if not EMULATED_DRIVER.exists():
        pytest.skip("needs the emulator that tools/test.sh builds")
    paths = [str(EMULATED_DRIVER.parent), os.environ.get("LD_LIBRARY_PATH")]
    return {"LD_LIBRARY_PATH": ":".join(filter(None, paths))}


def counts(report):
    return [report[key] for key in ("compiled", "cached", "failed", "missing")]


def values(report, op, param):
    return {kernel["params"][param] for kernel in report["kernels"] if kernel["op"] == op}


# The keys of the JSON, and their types

TYPE_NAMES = {dict: "object", list: "list", str: "string", bool: "boolean", int: "integer"}
TYPE_NAMES |= {float: "number", type(None): "null"}
LISTED = {
    line.split()[0]: set(line.split()[1:])
    for line in (ROOT / "tests/cli/json_keys.txt").read_text().splitlines()
    if line and not line.startswith("#")
}


def types_in(reports):
    """For each place, such as "ops.ops[].name", the types that the reports have there."""
    types = defaultdict(set)

    def visit(place, value):
        types[place].add(TYPE_NAMES[type(value)])
        if isinstance(value, dict):
            for key, member in value.items():
                visit(f"{place}.{key}", member)
        elif isinstance(value, list):
            for item in value:
                visit(f"{place}[]", item)

    for command, report in reports:
        visit(command, report)
    return dict(types)


def changed_types(found):
    def allowed(place):
        return LISTED[place] | ({"integer"} if "number" in LISTED[place] else set())

    return [place for place in LISTED if found.get(place, set()) - allowed(place)]


def lost_keys(found):
    """A key that is never anything but null is lost too."""
    return [place for place in LISTED if not found.get(place, set()) - {"null"}]


def test_every_listed_key_is_there(tool, gpu):
    everything = {"source": "scale.cu", "entry": "scale<{N}>", "params": {"N": [1, "oops"]}}
    everything |= {"defines": "A=1", "options": "-lineinfo", "include_paths": "model"}
    everything |= {"headers": {"a.h": ""}}
    items = [{"op": "stage"}, everything, {"code": SCALE, "entry": "scale<2>"}]
    tool.json(f"prewarm {tool.write('all.json', {'kernels': items})}", FAILED, **gpu)
    tool.json("cache export bundle")
    tool.json("cache import bundle")
    tool.json("cache stats")
    tool.entries()[0].write_text("damaged")
    tool.json("cache ls")
    tool.json("cache verify", FAILED)
    tool.json("cache prune")
    tool.json("ops")
    tool.json("doctor", FAILED, JITNEY_RECORD="used.json", JITNEY_CACHE_LAYERS="absent", **gpu)
    tool.json("demo --model model --requests 1 --tokens 1", **gpu)
    tool.json("bench swap_in")
    tool.json("bench ladder_fit", **gpu)
    tool.json("buckets fit sizes.txt")
    assert lost_keys(types_in(tool.reports)) == []


def test_the_listing_allows_a_new_key_and_nothing_else(tool):
    report = tool.json("buckets fit sizes.txt")

    def faults(changed):
        found = types_in([("buckets_fit", changed)])
        lost = [place for place in lost_keys(found) if place.startswith("buckets_fit")]
        return changed_types(found) + lost

    assert faults({**report, "new": [1]}) == []
    assert faults({**report, "steps": 5.0}) == ["buckets_fit.steps"]
    assert faults({**report, "buckets": ["3"]}) == ["buckets_fit.buckets[]"]
    del report["linear"]["padded_rows"]
    assert faults(report) == ["buckets_fit.linear.padded_rows"]


# Options and exit codes

COMMANDS = ["prewarm", "cache", "ops", "doctor", "demo", "bench", "buckets", "buckets fit"]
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
    assert values(chosen, "store_index_k", "page_size") == {1, 16}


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
    sections = ["swap_in", "large_pool", "planned_copy", "fp8_cache", "call_cost", "executor"]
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


# The environment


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
