"""What release 0.2 added to Python's API and to the variables still works."""

import runpy
from types import SimpleNamespace

import pytest

import jitney
import test_frozen_api as frozen
from tool_runner import FAILED, ROOT

RELEASE = ROOT / "tests/compat/0.2"
LISTING = runpy.run_path(str(RELEASE / "api.pyi"))

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("name", [n for n in LISTING if n[0] != "_" and n != "Step"])
def test_a_released_name(name):
    assert name in jitney.__all__
    assert frozen.breaks(LISTING[name], jitney) == []


def test_the_constants_and_attributes():
    ids = jitney.Input([jitney.TOKENS + 1], torch.int64, 0)
    assert jitney.SEQUENCES != jitney.TOKENS
    assert jitney.Executor(None, ids, max_batch=3).buckets == [1, 2, 3]
    assert list(jitney.KernelFamily("//", "f<{T}, {N}>", arch="sm_90").parameters) == ["T", "N"]


def test_a_step_of_the_sparse_cache():
    from jitney._kv_cache.step import Step

    assert frozen.breaks(LISTING["Step"], SimpleNamespace(Step=Step)) == []


@pytest.mark.parametrize(
    "schema", (RELEASE / "torch_ops.txt").read_text().splitlines(), ids=lambda s: s.split("(")[0]
)
def test_a_released_custom_op(schema):
    frozen.test_a_released_custom_op(schema)


def test_nvcc_can_be_turned_off(tool):
    item = {"source": "scale.cu", "entry": "scale<2>", "compiler": "nvcc"}
    line = f"prewarm {tool.write('m.json', {'kernels': [item]})} --arch 90"
    assert tool.json(line, FAILED, JITNEY_NVCC="none")["failed"] == 1
