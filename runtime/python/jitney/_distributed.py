"""The exchange that lets data-parallel ranks agree on a bucket, over torch.distributed."""

from typing import Any


def gather_dp_counts(
    num_tokens: int, *, is_decode: bool, group: Any = None
) -> tuple[list[int], list[int]]:
    """Returns `(dp_token_counts, dp_is_decode)`, the same on every rank of `group`.

    Every rank calls it at every step, an idle one with 0 tokens. `is_decode` means "decoding, and
    able to replay": pass False for a prefill, and for whatever else only this rank knows, such as
    a context longer than `max_model_len`. A gloo group spares NCCL's wait for the GPU.
    """
    import torch
    import torch.distributed as dist

    on_host = "gloo" in dist.get_backend_config(group)
    vote = torch.tensor([num_tokens, bool(is_decode)], device="cpu" if on_host else "cuda")
    votes = vote.new_empty(dist.get_world_size(group), 2)
    dist.all_gather(list(votes), vote, group=group)
    counts, flags = votes.T.tolist()
    return counts, flags
