"""The inputs of a decode step with paged attention."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from jitney import _native
from jitney._convert import from_json, integer
from jitney._graphs.declarations import Axis, Input, Policy, Sizes, count_up
from jitney._types import Json

if TYPE_CHECKING:
    from jitney._graphs.inputs import NativeSpec, StaticInputs


@dataclasses.dataclass
class StaticAttentionMetadata:
    """The attention inputs of a step of T tokens. A graph sees int32 tensors.

    Other integers are converted, as are the ids and positions. A value that does not fit raises
    ValueError if it is on the host, and jitney.Error at a later step if it is on the GPU.

    Attributes:
        slot_mapping: [T], the KV slot that each token writes.
        paged_kv_indptr: [T + 1], where each token's pages start in `paged_kv_indices`.
        paged_kv_indices: exactly the pages that `paged_kv_indptr` spans.
        paged_kv_last_page_len: [T], the entries in each token's last page.
        qo_indptr, q_cu_seq_lens, kv_cu_seq_lens: optional [T + 1].
        kv_seq_lens_host: optional [T], on the host, to plan from after `stage` or in the hook.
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


class PagedInputs:
    """The inputs as the library's decode preset declares them. Only `allocate` imports torch."""

    def __init__(
        self,
        policy: Policy,
        page_size: int,
        pad_slot: int,
        pad_page: int,
        token_dtype: Any,
        position_dtype: Any,
        position_rows: int | None,
    ) -> None:
        integer("max_model_len", policy.max_model_len)  # the page table needs a limit
        dtypes = (str(dtype).removeprefix("torch.") for dtype in (token_dtype, position_dtype))
        listed = _native.decode_inputs(policy, page_size, pad_slot, pad_page, *dtypes)
        self.declared = {spec["name"]: spec for spec in from_json(listed)["inputs"]}
        _input_ids, _positions, *self.metadata = self.declared
        self._rows = [] if position_rows is None else [integer("position_rows", position_rows, 1)]

    def allocate(self, device: Any, top: Sizes, extra: dict[str, Any]) -> "StaticInputs":
        """Steps cast all inputs but the `extra` ones."""
        from jitney._graphs.conform import as_integers, exactly
        from jitney._graphs.inputs import DeclaredInputs

        own = {
            name: _input_for(spec, self._rows if name == "positions" else [])
            for name, spec in self.declared.items()
        }
        inputs = DeclaredInputs(own | extra).allocate(device, top, shared=False)

        def conform(name: str, value: Any, static: Any) -> Any:
            return (as_integers if name in own else exactly)(name, value, static)

        def with_checks(spec: "NativeSpec") -> "NativeSpec":
            if spec.name not in own or not spec.like.is_cuda:
                return spec
            listed = self.declared[spec.name]
            return spec._replace(
                takes_int64=listed["takes_int64"], pad_page_size=listed["pad_page_size"]
            )

        return inputs._replace(specs=[*map(with_checks, inputs.specs)], conform=conform)


def _input_for(vector: Json, rows: list[int]) -> Input:
    import torch

    (size,), pad = vector["shape"], vector["pad_value"]
    return Input(
        [*rows, Axis(vector["varies"], size)],
        getattr(torch, vector["dtype"]),
        {"value": pad, "count_up": count_up(pad)}[vector["pad"]],
        optional=vector["optional"],
        on_host=vector["on_host"],
    )
