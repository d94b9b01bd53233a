"""Real models, with random weights, give through the executor what they give eagerly."""

import runpy
import subprocess
import sys

import pytest

import jitney
from manual import REPOSITORY

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.gpu

WORDS = [f"w{i}" for i in range(97)]
IDS = jitney.Input([jitney.TOKENS], torch.int64, pad=0)


@pytest.fixture
def transformers():
    return pytest.importorskip("transformers")


@pytest.fixture
def decoder(transformers):
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "head_dim": 16}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.Qwen3Config(
        vocab_size=len(WORDS), initializer_range=0.3, **sizes, **heads
    )
    return transformers.Qwen3ForCausalLM(config).cuda().eval()


def test_the_example_generates_what_hugging_face_does(
    transformers, decoder, tmp_path, monkeypatch, capsys
):
    from tokenizers import Tokenizer, models, pre_tokenizers

    by_words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, WORDS[0]))
    by_words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=by_words)
    tokenizer.save_pretrained(tmp_path)
    decoder.save_pretrained(tmp_path)
    prompts = [" ".join(WORDS[length : 2 * length]) for length in (19, 14, 11, 8, 5, 2)]

    monkeypatch.setattr(sys, "argv", ["", str(tmp_path), *prompts])
    runpy.run_path(str(REPOSITORY / "docs" / "examples" / "generate_text.py"))

    texts = capsys.readouterr().out.splitlines()
    for prompt, text in zip(prompts, texts, strict=True):
        ids = tokenizer(prompt, return_tensors="pt").input_ids.cuda()
        assert text == tokenizer.decode(
            decoder.generate(ids, max_new_tokens=24, do_sample=False)[0]
        )


@torch.no_grad()
def test_the_warm_up_leaves_a_prefilled_cache_its_length(transformers, decoder):
    def prefilled():
        cache = transformers.StaticCache(decoder.config, max_cache_len=32)
        decoder(torch.arange(16, device="cuda")[None], past_key_values=cache)
        return cache

    def decode(ids, cache):
        return decoder(ids[:, None], past_key_values=cache)

    cache, eager_cache = prefilled(), prefilled()
    executor = jitney.Executor(
        lambda frame: decode(frame.inputs, cache).logits,
        IDS,
        outputs={"output": [jitney.TOKENS, None, None]},
        max_batch=1,
    )
    executor.warmup()
    for ids in torch.tensor([[5], [6], [7]], device="cuda"):
        torch.testing.assert_close(executor.step(ids), decode(ids, eager_cache).logits)


@torch.no_grad()
def test_a_models_output_object_is_cut(decoder):
    def forward(ids):
        return decoder(ids[None], use_cache=False, output_hidden_states=True)

    executor = jitney.Executor(lambda frame: forward(frame.inputs), IDS, buckets=[4, 16])
    executor.warmup()
    ids = torch.arange(9, device="cuda")
    output, expected = executor.step(ids), forward(ids)
    assert type(output) is type(expected)
    torch.testing.assert_close(output.logits, expected.logits, atol=1e-3, rtol=1e-3)
    assert output.hidden_states[1].shape == (1, 9, 64)


@torch.no_grad()
def test_reduce_overhead_frees_no_workspace_that_a_graph_uses():
    def live_segments():
        torch.cuda.empty_cache()
        segments = torch.cuda.memory_snapshot()
        return {s["address"] for s in segments if s["stream"] == stream.cuda_stream}

    layer = torch.nn.Linear(8192, 64).cuda().bfloat16()
    rows, stream = torch.randn(8, 8192).cuda().bfloat16(), torch.cuda.Stream(priority=-2)
    executor = jitney.Executor(
        lambda frame: layer(rows[frame.inputs]) @ layer.weight,
        IDS,
        max_batch=8,
        capture_stream=stream,
    )
    executor.warmup()
    expected, before = executor.step(range(8)), live_segments()
    other = torch.compile(torch.sin, mode="reduce-overhead")
    for _ in range(3):
        other(rows)
    assert live_segments() >= before
    assert torch.equal(executor.step(range(8)), expected)


@torch.no_grad()
@pytest.mark.parametrize("dynamic", [None, False])
def test_a_compiled_model_is_the_step(dynamic):
    torch.compiler.reset()
    nn = torch.nn
    model = nn.Sequential(nn.Embedding(99, 64), nn.Linear(64, 64), nn.GELU(), nn.LayerNorm(64))
    compiled = torch.compile(model.cuda(), dynamic=dynamic, fullgraph=True)
    runner = jitney.DecodeGraphRunner(lambda ids, *_: compiled(ids), "cuda", 16)
    runner.warmup()
    for tokens in 1, 3, 16, 9:
        rows = torch.arange(tokens + 1, device="cuda")
        ids = rows[1:]
        output = runner.execute(ids, ids, jitney.StaticAttentionMetadata(ids, rows, ids, ids))
        torch.testing.assert_close(output, model(ids), atol=1e-4, rtol=1e-4)


def test_a_step_that_is_compiled_with_graphs_of_its_own_is_refused():
    code = """
import jitney, torch
step = torch.compile(lambda ids: ids * 2, mode="reduce-overhead")
ids = jitney.Input([jitney.TOKENS], torch.int64, pad=0)
jitney.Executor(lambda frame: step(frame.inputs), ids, max_batch=2).warmup()
"""
    # In a process of its own, as the compiler's graphs do not recover.
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "jitney.Error: the step is compiled to capture graphs of its own" in result.stderr
