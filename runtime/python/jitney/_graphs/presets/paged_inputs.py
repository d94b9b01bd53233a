"""The inputs of a decode step with paged attention."""

import dataclasses
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

from jitney._convert import integer, refusal
from jitney._graphs.declarations import TOKENS, Input, count_up, ragged

_INT32 = -(2**31), 2**31 - 1


@dataclasses.dataclass
class StaticAttentionMetadata:
    """The attention inputs of a step of T tokens. A graph sees int32 tensors.

    Other integers are converted. A value that does not fit raises ValueError if it is on the host,
    and keeps its low 32 bits if it is on the GPU.

    Attributes:
        slot_mapping: [T], the KV slot that each token writes.
        paged_kv_indptr: [T + 1], where each token's pages start in `paged_kv_indices`.
        paged_kv_indices: exactly the pages that `paged_kv_indptr` spans.
        paged_kv_last_page_len: [T], the entries in each token's last page.
        qo_indptr, q_cu_seq_lens, kv_cu_seq_lens: optional [T + 1].
        kv_seq_lens_host: optional [T], on the host.
        is_prefill, is_chunked_prefill: either makes the step run eagerly.
        dp_token_counts, dp_is_decode: from `gather_dp_counts`, and empty with one rank.
    """

    slot_mapping: Any
    paged_kv_indptr: Any
    paged_kv_indices: Any
    paged_kv_last_page_len: Any
    _: dataclasses.KW_ONLY
    qo_indptr: Any = None
    q_cu_seq_lens: Any = None
    kv_cu_seq_lens: Any = None
    kv_seq_lens_host: Any = None
    is_prefill: bool = False
    is_chunked_prefill: bool = False
    dp_token_counts: Sequence[int] = ()
    dp_is_decode: Sequence[int] = ()


METADATA = [field.name for field in dataclasses.fields(StaticAttentionMetadata)[:8]]
NAMES = ["input_ids", "positions", *METADATA]

tensors_of = operator.attrgetter(*METADATA)


class PagedLayout(NamedTuple):
    page_size: int
    pad_slot: int
    pad_page: int
    token_dtype: str
    position_dtype: str
    position_axes: list[int]  # before that of the tokens

    @staticmethod
    def checked(
        page_size: int,
        pad_slot: int,
        pad_page: int,
        token_dtype: Any,
        position_dtype: Any,
        position_rows: int | None,
    ) -> "PagedLayout":
        return PagedLayout(
            integer("page_size", page_size, 1, _INT32[1]),
            integer("pad_slot", pad_slot, *_INT32),
            integer("pad_page", pad_page, 0, _INT32[1]),
            _index_dtype("token_dtype", token_dtype),
            _index_dtype("position_dtype", position_dtype),
            [] if position_rows is None else [integer("position_rows", position_rows, 1)],
        )

    def declare(self, top_tokens: int, max_model_len: int) -> dict[str, Input]:
        """In the order of `NAMES`, and padded as the C API's decode preset pads them."""
        import torch

        int32 = torch.int32
        pages = top_tokens * -(-max_model_len // self.page_size)
        # A padded row has one query and one page with one entry, so every offset grows by 1.
        offsets = Input([TOKENS + 1], int32, count_up(1))
        optional_offsets = dataclasses.replace(offsets, optional=True)
        return {
            "input_ids": Input([TOKENS], getattr(torch, self.token_dtype), 0),
            "positions": Input(
                [*self.position_axes, TOKENS], getattr(torch, self.position_dtype), 0
            ),
            "slot_mapping": Input([TOKENS], int32, self.pad_slot),
            "paged_kv_indptr": offsets,
            "paged_kv_indices": Input([ragged(pages)], int32, self.pad_page),
            "paged_kv_last_page_len": Input([TOKENS], int32, 1),
            "qo_indptr": optional_offsets,
            "q_cu_seq_lens": optional_offsets,
            "kv_cu_seq_lens": optional_offsets,
            "kv_seq_lens_host": Input([TOKENS], int32, 1, optional=True, on_host=True),
        }


def _index_dtype(name: str, dtype: Any) -> str:
    text = str(dtype).removeprefix("torch.")
    if text not in ("int32", "int64"):
        raise refusal(name, f"expected int32 or int64, got {dtype!r}")
    return text
