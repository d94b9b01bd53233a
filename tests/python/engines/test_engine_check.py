"""The verdicts of tools/engine_check, which itself needs a GPU and an engine."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import jitney
from tools.engine_check import outputs
from tools.engine_check.models import MODELS, config_of, selecting_layers
from tools.engine_check.runs import Run

RUN = Run("vllm", "outputs", "jitney", Path(), "GLM-5.2", layers=7, context=8192, batch=8)
STOCK = {"outputs": [[[5, -1.0], [6, -2.0]], [[7, -3.0]]]}
SAME = STOCK | {"served": list(outputs.hooks_needed(RUN)), "left": []}
ROUNDED = SAME | {"outputs": [[[5, -1.0], [6, -2.000001]], [[7, -3.0]]]}


@pytest.mark.parametrize(
    ("ours", "passes", "finding"),
    [
        (SAME, True, "2 of 2 requests"),
        (ROUNDED, False, "1 of 2 requests"),
        (SAME | {"served": []}, False, "invalidate_blocks never ran on jitney"),
        (SAME | {"left": ["f"]}, False, "f was left to the engine"),
        (SAME | {"wrong_selections": 3}, False, "3 selections were not the top-k"),
        (None, False, "an engine failed"),
    ],
)
def test_a_case_passes_only_if_jitney_served_it_exactly(ours, passes, finding):
    passed, found = outputs.judge(RUN, STOCK, ours)
    assert (passed, finding in found) == (passes, True)


def test_a_control_passes_only_if_its_outputs_differ():
    control = replace(RUN, fault="copy")
    verdicts = [outputs.judge(control, STOCK, ours)[0] for ours in (ROUNDED, SAME, None)]
    assert verdicts == [True, False, False]


@pytest.mark.parametrize(("model", "indexers"), [("GLM-5.2", 21), ("DeepSeek-V3.2", 61)])
def test_the_models_have_their_real_layers(model, indexers, tmp_path):
    layers = MODELS[model]["num_hidden_layers"]
    (tmp_path / "config.json").write_text(json.dumps(config_of(model, layers)))
    selects = [not reuses for reuses in jitney.read_model(tmp_path)["reuses_selection"]]
    assert (selects, sum(selects)) == (selecting_layers(model, layers), indexers)
