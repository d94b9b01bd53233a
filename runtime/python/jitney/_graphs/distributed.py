"""The exchange that lets data-parallel ranks agree on a bucket, over torch.distributed."""

from collections.abc import Sequence
from typing import Any


def gather_votes(vote: Sequence[int], group: Any = None) -> list[list[int]]:
    """Returns the `Executor.vote` of each rank of `group`, for the step's `votes`.

    Every rank calls it at every step. A gloo group spares NCCL's wait for the GPU.
    """
    import torch
    import torch.distributed as dist

    on_host = "gloo" in dist.get_backend_config(group)
    own = torch.tensor(vote, device="cpu" if on_host else "cuda")
    votes = own.new_empty(dist.get_world_size(group), len(own))
    dist.all_gather(list(votes), own, group=group)
    return votes.tolist()


def gather_dp_counts(
    num_tokens: int, *, is_decode: bool, group: Any = None
) -> tuple[list[int], list[int]]:
    """Returns `(dp_token_counts, dp_is_decode)`, the same on every rank of `group`.

    Every rank calls it at every step, an idle one with 0 tokens. `is_decode` means "decoding, and
    able to replay": pass False for a prefill, and for whatever else only this rank knows, such as
    a context longer than `max_model_len`. A flag that contradicts the step raises RuntimeError
    there. A gloo group spares NCCL's wait for the GPU.
    """
    votes = gather_votes([num_tokens, bool(is_decode)], group)
    return [count for count, _ in votes], [flag for _, flag in votes]
