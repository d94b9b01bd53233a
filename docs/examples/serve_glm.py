"""An engine for transformers' GlmMoeDsa, with random weights and its KV cache in host memory.

It has continuous batching, chunked prefill, a second turn, and CUDA graphs.
Usage: serve_glm.py [--flash-mla]
"""

import sys
from collections.abc import Iterator
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers.models.glm_moe_dsa.modeling_glm_moe_dsa import apply_rotary_pos_emb_interleave

import jitney

CHUNK, ANSWER = 128, 10
CONFIG = {"index_topk": 128, "indexer_types": ["full", "shared", "full"], "num_hidden_layers": 3}
SIZES = {"vocab_size": 999, "hidden_size": 256, "intermediate_size": 256, "q_lora_rank": 128}
config = transformers.GlmMoeDsaConfig(**CONFIG, **SIZES, initializer_range=0.1)
model = transformers.GlmMoeDsaForCausalLM(config).to("cuda", torch.bfloat16).requires_grad_(False)


class Layer:
    """One layer's attention for a flat list of tokens, with their requests and positions."""

    def __init__(self, cache: Any, number: int, x: Tensor, owners: Tensor, places: Tensor) -> None:
        self.cache, self.number, self.requests, self.positions = cache, number, owners, places
        self.module = a = model.model.layers[number].self_attn
        angles = [each[0] for each in model.model.rotary_emb(x, places[None])]
        low_rank = a.q_a_layernorm(a.q_a_proj(x))
        q, q_rope = a.q_b_proj(low_rank).view(len(x), a.num_heads, -1).tensor_split([-64], 2)
        latent, k_rope = a.kv_a_proj_with_mqa(x)[:, None].split([512, 64], 2)
        q_rope, k_rope = apply_rotary_pos_emb_interleave(q_rope, k_rope, *angles)
        up = a.kv_b_proj.weight.view(a.num_heads, -1, 512)
        up_keys, self.up_values = up.tensor_split([a.qk_nope_head_dim], 1)
        self.queries = torch.cat([torch.einsum("thd,hdl->thl", q, up_keys), q_rope], 2)
        self.new = {"k_nope": a.kv_a_layernorm(latent[:, 0]), "k_rope": k_rope[:, 0]}
        if indexer := a.indexer:
            q, k = indexer.wq_b(low_rank).view(len(x), -1, 128), indexer.k_norm(indexer.wk(x))
            q[..., :64], k_rope = apply_rotary_pos_emb_interleave(
                q[..., :64], k[:, None, :64], *angles
            )
            self.index_queries, self.head_weights = q.float(), indexer.weights_proj(x).float()
            self.new["index_key"] = torch.cat([k_rope[:, 0], k[:, 64:]], 1)

    def select(self, part: slice) -> Tensor:
        pages = self.cache.index_keys(self.number)[self.cache.block_table[self.requests[part]]]
        keys = pages[..., : 64 * 128].view(torch.float8_e4m3fn).float().view(len(pages), -1, 128)
        keys *= pages[..., 64 * 128 :].view(torch.float32).reshape(len(pages), -1, 1)
        scores = (self.head_weights[part, None] @ (self.index_queries[part] @ keys.mT).relu())[:, 0]
        future = torch.arange(keys.shape[1], device="cuda") > self.positions[part, None]
        tokens = scores.masked_fill(future, -torch.inf).topk(config.index_topk).indices
        return torch.where(future.gather(1, tokens), -1, tokens).int()

    def attend_to(self, part: slice, selected: Tensor, absent: Tensor) -> Tensor:
        scores: Tensor = (self.queries[part] @ selected.mT).float() * self.module.scaling
        weights = scores.masked_fill(absent[:, None], -1e30).softmax(2)
        return weights.bfloat16() @ selected[..., :512]

    def attend(self, part: slice, rows: Tensor) -> Tensor:
        if "--flash-mla" not in sys.argv:
            return self.attend_to(part, self.cache.read_rows(self.number, rows), rows < 0)
        from vllm.third_party.flashmla import flash_mla_interface as flash_mla

        pages = self.cache.pool(self.number).view(-1, 64, 1, 656)
        output: Tensor = flash_mla.flash_mla_with_kvcache(
            *(self.queries[part, None], pages, None, None, 512, *flash_mla.get_mla_metadata()),
            softmax_scale=self.module.scaling,
            is_fp8_kvcache=True,
            indices=rows[:, None],
        )[0]
        return output[:, 0]


def forward(cache: Any, attention: Any, ids: Tensor, requests: Tensor, positions: Tensor) -> Tensor:
    x = model.model.embed_tokens(ids)
    for number, block in enumerate(model.model.layers):
        layer = Layer(cache, number, block.input_layernorm(x), requests, positions)
        heads = torch.einsum("thl,hdl->thd", attention(layer), layer.up_values)
        x = x + block.self_attn.o_proj(heads.flatten(1))
        x = x + block.mlp(block.post_attention_layernorm(x))
    return torch.as_tensor(model.lm_head(model.model.norm(x)))


def prefill(cache: Any, request: int, text: list[int], start: int, end: int) -> None:
    selection: list[Tensor] = []  # the latest

    def attention(layer: Layer) -> Tensor:
        cache.store_prompt(request, layer.number, **layer.new)
        if cache.selects(layer.number):
            selection[:] = [layer.select(slice(None))]
        selected = cache.read(request, layer.number, selection[0])
        return layer.attend_to(slice(None), selected, selection[0] < 0)

    cache.extend(request, start, end)
    inputs = text[start:end], [request] * (end - start), range(start, end)
    forward(cache, attention, *(torch.tensor(each, device="cuda") for each in inputs))


def decode(cache: Any, ids: Tensor, requests: Tensor, positions: Tensor) -> Tensor:
    def attention(layer: Layer) -> Tensor:
        step.store(layer.number, **layer.new)
        return torch.cat(step.attend(layer.number, layer.select, layer.attend))

    with cache.step(requests, positions + 1) as step:
        return forward(cache, attention, ids, requests, positions)


def chat(cache: Any, request: int, text: list[int], turns: list[list[int]]) -> Iterator[bool]:
    """Yields False after each chunk of a prompt, and True when it needs its next token."""
    for turn in turns:
        stored = max(len(text) - 1, 0)  # a text's last token goes in with the next decode step
        text += turn
        for start in range(stored, len(text) - 1, CHUNK):
            prefill(cache, request, text, start, min(start + CHUNK, len(text) - 1))
            yield False
        yield from [True] * ANSWER
    cache.release(request)


def serve(cache: Any, waiting: list[list[list[int]]]) -> Iterator[Tensor]:
    """Takes each chat's turns, and yields each decode step's logits."""
    inputs = [jitney.Input([jitney.TOKENS], torch.int64, pad) for pad in (0, -1, 0)]
    running: dict[int, tuple[list[int], Iterator[bool]]] = {}
    with jitney.Executor(
        lambda frame: decode(cache, *frame.inputs), inputs, max_batch=cache.max_requests
    ) as executor:
        executor.warmup()
        while waiting or running:
            while waiting and cache.status().free_requests:
                request, text = cache.admit(0), list[int]()
                running[request] = text, chat(cache, request, text, waiting.pop())
            wishes = {request: next(steps, None) for request, (_, steps) in running.items()}
            running = {request: v for request, v in running.items() if wishes[request] is not None}
            if texts := {request: v[0] for request, v in running.items() if wishes[request]}:
                rows = [(text[-1], request, len(text) - 1) for request, text in texts.items()]
                logits = executor.step([list(column) for column in zip(*rows, strict=True)])
                for text, token in zip(texts.values(), logits.argmax(1).tolist(), strict=True):
                    text.append(token)
                yield logits


if __name__ == "__main__":
    cache = jitney.SparseKVCache(
        config.to_dict(), max_requests=3, max_length=1024, index_keys="fp32"
    )
    chats = [
        [torch.randint(999, [n]).tolist() for n in (first, 40)] for first in (700, 20, 250, 500)
    ]
    tokens = sum(len(logits) for logits in serve(cache, chats))
    print(f"{tokens} tokens, for which {sum(cache.status().misses.values())} rows were swapped in")
