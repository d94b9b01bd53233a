"""Runs the `jitney` tool, and holds its reports to the listed types."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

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
        changed = changed_types(types_in([(command, report)]))
        assert changed == [], changed
        return report

    def entries(self):
        return sorted(self.folder.glob("cache/**/*.entry"))


def counts(report):
    return [report[key] for key in ("compiled", "cached", "failed", "missing")]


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
