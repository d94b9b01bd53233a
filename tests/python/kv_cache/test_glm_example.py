"""docs/examples/serve_glm.py, against the same engine with all of its KV cache on the GPU."""

import contextlib
import runpy
import sys
from types import SimpleNamespace

import pytest

import jitney
from manual import REPOSITORY

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")
pytestmark = pytest.mark.gpu

EXAMPLE = str(REPOSITORY / "docs" / "examples" / "serve_glm.py")
SEATS, LENGTH = 3, 1024


class ResidentCache:
    """The calls that the example makes. Request r has the rows from r * LENGTH on."""

    max_requests = SEATS

    def __init__(self, config):
        self.types, self.free, self.starts = config.indexer_types, list(range(SEATS)), {}
        pages = (SEATS + 1) * LENGTH // 64
        self.block_table = torch.arange(pages, device="cuda").view(SEATS + 1, -1)
        bytes_ = {"dtype": torch.uint8, "device": "cuda"}
        self.pool = torch.zeros(len(self.types), 64 * pages, 656, **bytes_).__getitem__
        self.index_keys = torch.zeros(len(self.types), pages, 64 * 132, **bytes_).__getitem__
        self.release = self.free.append

    def status(self):
        return SimpleNamespace(free_requests=len(self.free))

    def selects(self, layer):
        return self.types[layer] == "full"

    def admit(self, _):
        return self.free.pop()

    def extend(self, request, start, _):
        self.starts[request] = request * LENGTH + start

    def store(self, layer, locations, k_nope, k_rope, index_key=None):
        jitney.store_mla_fp8(k_nope, k_rope, self.pool(layer), locations)
        if index_key is not None:
            jitney.fused_store_index_k_cache(index_key, self.index_keys(layer), locations)

    def store_prompt(self, request, layer, **new):
        count = torch.arange(len(new["k_nope"]), device="cuda")
        self.store(layer, self.starts[request] + count, **new)

    def read_rows(self, layer, rows):
        values, scales, rope = self.pool(layer)[rows].tensor_split([512, 528], -1)
        groups = values.view(torch.float8_e4m3fn).float().unflatten(-1, (4, 128))
        latents = (groups * scales.view(torch.float32)[..., None]).flatten(-2)
        return torch.cat([latents.bfloat16(), rope.view(torch.bfloat16)], -1)

    def read(self, request, layer, tokens):
        return self.read_rows(layer, torch.where(tokens < 0, -1, tokens + request * LENGTH))

    @contextlib.contextmanager
    def step(self, requests, lengths):
        def rows_of(tokens):
            return torch.where((tokens < 0) | (owners < 0), -1, tokens + owners * LENGTH).int()

        def attend(layer, select, attend):
            if self.selects(layer):
                step.rows = rows_of(select(slice(None)))
            return [attend(slice(None), step.rows)]

        def store(layer, **new):
            self.store(layer, rows_of(lengths[:, None] - 1)[:, 0].long(), **new)

        owners, step = requests[:, None], SimpleNamespace(store=store, attend=attend)
        yield step


@pytest.fixture
def example():
    torch.manual_seed(0)
    return SimpleNamespace(**runpy.run_path(EXAMPLE))


def offloaded(example, **options):
    return jitney.SparseKVCache(
        example.config.to_dict(),
        max_requests=SEATS,
        max_length=LENGTH,
        index_keys="fp32",
        **options,
    )


@pytest.mark.parametrize("arguments", [[], ["--flash-mla"]])
def test_its_logits_equal_a_resident_caches(example, arguments, monkeypatch):
    if arguments:
        pytest.importorskip("vllm.third_party.flashmla.flash_mla_interface")
    monkeypatch.setattr(sys, "argv", ["", *arguments])
    chats = [[torch.randint(999, [n]).tolist() for n in (n, 40)] for n in (700, 20, 250, 500, 900)]
    cache = offloaded(example, scale_format="fp32")
    logits, expected = (
        torch.cat([*example.serve(each, chats.copy())])
        for each in (cache, ResidentCache(example.config))
    )
    assert len(logits) == 2 * len(chats) * example.ANSWER
    assert torch.equal(logits, expected)
    assert min(cache.status().misses.values()) > 0


def test_it_computes_what_transformers_does(example):
    prompt = torch.randint(999, [120])
    logits = next(example.serve(offloaded(example, dtype="bf16"), [[prompt.tolist()]]))
    expected = example.model(prompt[None].cuda()).logits[0, -1]
    assert torch.cosine_similarity(logits[0].float(), expected.float(), 0) > 0.99


def test_it_runs_as_a_program(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [""])
    runpy.run_path(EXAMPLE, run_name="__main__")
    assert capsys.readouterr().out.startswith("80 tokens")
