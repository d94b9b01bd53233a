"""A small transformer, with a forward pass over a prompt and one over a paged KV cache."""

import torch
from torch import nn
from torch.nn.functional import scaled_dot_product_attention

VOCABULARY, WIDTH, HEADS, LAYERS, MAX_LENGTH = 97, 64, 4, 2, 128


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.tokens = nn.Embedding(VOCABULARY, WIDTH)
        self.positions = nn.Embedding(MAX_LENGTH, WIDTH)
        self.qkv = nn.ModuleList(nn.Linear(WIDTH, 3 * WIDTH) for _ in range(LAYERS))
        self.mlp = nn.ModuleList(
            nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))
            for _ in range(LAYERS)
        )
        self.norm = nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, VOCABULARY)
        self.cuda().requires_grad_(False)

    def logits(self, input_ids, positions, attend):
        x = self.tokens(input_ids) + self.positions(positions)
        for layer in range(LAYERS):
            qkv = self.qkv[layer](self.norm(x)).view(len(x), 3, HEADS, -1)
            x = x + attend(layer, *qkv.unbind(1)).flatten(1)
            x = x + self.mlp[layer](self.norm(x))
        return self.head(self.norm(x))

    def prompt(self, inputs):
        def attend(layer, *qkv):
            heads_first = (tensor.transpose(0, 1) for tensor in qkv)
            return scaled_dot_product_attention(*heads_first, is_causal=True).transpose(0, 1)

        return self.logits(inputs["input_ids"], inputs["positions"], attend)

    def decoder(self, slots):
        """A model for DecodeGraphRunner with pages of one slot, and its cache."""
        cache = torch.zeros(LAYERS, 2, slots, HEADS, WIDTH // HEADS, device="cuda")

        def decode(input_ids, positions, metadata):
            indptr = metadata.paged_kv_indptr
            entries = indptr[:-1, None] + torch.arange(MAX_LENGTH, device="cuda")
            visible = entries < indptr[1:, None]
            context = metadata.paged_kv_indices[entries * visible]

            def attend(layer, q, k, v):
                cache[layer, 0, metadata.slot_mapping] = k
                cache[layer, 1, metadata.slot_mapping] = v
                keys, values = cache[layer][:, context].transpose(2, 3)
                mask = visible[:, None, None]
                return scaled_dot_product_attention(q[:, :, None], keys, values, mask)

            return self.logits(input_ids, positions, attend)

        return decode, cache
