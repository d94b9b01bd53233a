"""PyTorch: decode steps of any batch size replay a graph that holds one of jitney's ops."""

import torch

import jitney

embedding = torch.randn(1000, 128, device="cuda", dtype=torch.bfloat16)
index_cache = torch.zeros(4, 132 * 64, device="cuda", dtype=torch.uint8)


def model(
    input_ids: torch.Tensor, positions: torch.Tensor, metadata: jitney.StaticAttentionMetadata
) -> torch.Tensor:
    keys = embedding[input_ids]
    jitney.fused_store_index_k_cache(keys, index_cache, metadata.slot_mapping)
    return keys @ embedding.T


# The store skips slot -1, so padded rows write nothing.
with jitney.DecodeGraphRunner(model, "cuda", max_batch=32, page_size=64, pad_slot=-1) as runner:
    runner.warmup()
    for batch in 3, 32, 11:
        rows = torch.arange(batch + 1, device="cuda", dtype=torch.int32)
        input_ids, zeros = rows[1:], torch.zeros_like(rows[1:])
        metadata = jitney.StaticAttentionMetadata(
            slot_mapping=rows[1:],
            paged_kv_indptr=rows,
            paged_kv_indices=zeros,
            paged_kv_last_page_len=zeros + 1,
        )
        logits = runner.execute(input_ids, zeros, metadata)
        assert torch.equal(logits.argmax(1), input_ids)
        print(f"batch {batch} ran in the bucket of {runner.choose_bucket(batch)}")
