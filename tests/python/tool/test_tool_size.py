"""`jitney size`, against sums that are done by hand."""

import pytest

from tool_runner import BAD_INPUT, MODEL

GLM = {**MODEL, "index_topk": 2048, "num_hidden_layers": 8}
GLM["indexer_types"] = ["full", "shared", "shared", "shared"] * 2
DSV4 = {"index_topk": 512, "head_dim": 512, "num_hidden_layers": 3, "compress_ratios": [4, 128, 4]}
CONTEXT, MEMORY = 1 << 17, 8 << 30


@pytest.mark.parametrize(
    ("config", "options", "entries", "rows", "keys", "slots"),
    [
        (GLM, "", CONTEXT, 8 * 656, 2 * 132, 4096),
        (GLM, "--dtype BF16 --hot-buffer-size 8192", CONTEXT, 8 * 1152, 2 * 132, 8192),
        (DSV4, "", CONTEXT // 4, 2 * 584, 2 * 132, 1024),
    ],
)
def test_it_counts_rows_and_keys(tool, config, options, entries, rows, keys, slots):
    tool.write("model/config.json", config)
    report = tool.json(f"size --model model --gpu-memory 8G --context {CONTEXT} {options}")
    assert report["resident"] == MEMORY // (entries * (rows + keys))
    assert 0.98 < report["offloaded"] * (slots * rows + entries * keys) / MEMORY <= 1
    assert 1 <= report["host_bytes"] / (report["offloaded"] * entries * (rows + keys)) < 1.01


def test_tokens_may_share_a_key(tool):
    tool.write("model/config.json", {**GLM, "index_kpool": 4})
    report = tool.json(f"size --model model --gpu-memory 8G --context {CONTEXT}")
    assert report["resident"] == MEMORY // (CONTEXT * (8 * 656 + 66))
    assert 0.98 < report["offloaded"] * (4096 * 8 * 656 + CONTEXT * 66) / MEMORY <= 1


def test_short_requests_get_no_slots_that_they_cannot_use(tool):
    tool.write("model/config.json", GLM)
    report = tool.json("size --model model --gpu-memory 8G --context 2048")
    assert 0.98 < report["offloaded"] / report["resident"] <= 1


def test_too_little_memory_fits_nothing(tool):
    text = tool.text("size --model model --gpu-memory 1K --context 1000")
    assert [line.split()[1].strip(",") for line in text.splitlines()[1:3]] == ["0", "0"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--gpu-memory much --context 9", "--gpu-memory"),
        ("--gpu-memory 1G --context 0", "--context"),
        ("--gpu-memory 1G --context 9 --dtype fp4", "--dtype"),
        ("--gpu-memory 1G --context 9 --hot-buffer-size 3", "hot_buffer_size"),
    ],
)
def test_bad_input_is_named(tool, options, cause):
    tool.text(f"size --model model {options}", BAD_INPUT)
    assert cause in tool.errors
