"""Bucketed graphs for the decode steps of a model with paged attention."""

import copy
import dataclasses
import functools
import operator
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from jitney import _native
from jitney._convert import from_json, rename_argument
from jitney._errors import Error
from jitney._graphs import GraphOwner, cuda_is_available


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


# In the order of the C API's decode preset.
_METADATA = [field.name for field in dataclasses.fields(StaticAttentionMetadata)[:8]]
_INPUTS = ["input_ids", "positions", *_METADATA]

_tensors_of = operator.attrgetter(*_METADATA)


class DecodeGraphRunner(GraphOwner):
    """Runs `model(input_ids, positions, metadata)` as a graph, padded to the nearest bucket.

    Args:
        model: returns a tensor with a row for each token, or a tuple, list, dict or dataclass
            of them.
        device: the GPU, or None to name it in `warmup`.
        max_batch: the most sequences in a step, over all ranks.
        max_model_len: the longest context that a graph serves.
        dp_size, dp_rank: the data-parallel ranks, and which one this is.
        decode_batch_size_limit: caps the sequences that this rank keeps graphs for.
        num_decoding_tokens: the tokens of each sequence in a step, for speculative decoding.
        page_size: the KV slots in a page.
        pad_slot, pad_page: padded rows write this slot and read this page, so keep both free.

    Attributes:
        max_batch: this rank's share of the sequences, before the limit.
        buckets: the sizes of the graphs, in sequences.
        real_sequences, real_tokens: from `warmup` to `close`, int32 [1] on the GPU with the step's
            counts before padding. The model may pass the first to the ops as `num_real_reqs`.
            In a prefill, or a step of uneven sequences, both hold the tokens.
        model, device, max_model_len, dp_size, dp_rank, num_decoding_tokens: as given, to be read.
    """

    def __init__(
        self,
        model: Callable[[Any, Any, StaticAttentionMetadata], Any],
        device: Any,
        max_batch: int,
        max_model_len: int = 8192,
        dp_size: int = 1,
        dp_rank: int = 0,
        decode_batch_size_limit: int | None = None,
        num_decoding_tokens: int = 1,
        *,
        page_size: int = 1,
        pad_slot: int = 0,
        pad_page: int = 0,
    ) -> None:
        super().__init__()
        self._create: Callable[[Any], object] = lambda gpu: _native.executor_create_for_decode(
            _INPUTS, _conform, gpu, page_size, pad_slot, pad_page, max_batch, max_model_len,
            dp_size, dp_rank, decode_batch_size_limit, num_decoding_tokens,
        )  # fmt: skip
        # Checks the options and chooses buckets, before there is a GPU to run on.
        self._chooser = self._create(None)
        ladder = from_json(_native.executor_statistics(self._chooser))["buckets"]

        self.model = model
        self.device = device
        self.max_batch = -(-max_batch // dp_size)
        self.max_model_len = max_model_len
        self.dp_size = dp_size
        self.dp_rank = dp_rank
        self.num_decoding_tokens = num_decoding_tokens
        self.buckets: list[int] = [bucket["size"] for bucket in ladder]
        self.real_sequences: Any = None
        self.real_tokens: Any = None
        self._pages_per_token = -(-max_model_len // page_size)
        self._pad_page = pad_page
        self._metadata: dict[int, StaticAttentionMetadata] = {}
        self._staged: tuple[int, int] | None = None
        self._in_inference_mode = False

    def warmup(self, device: Any = None) -> None:
        """Captures every bucket, with no real rows. A second call does nothing.

        Without CUDA it warns and returns, and `can_execute` stays False.
        """
        if self._outputs or not cuda_is_available():
            return
        import torch

        from jitney._capture import Bucket

        device = self.device if device is None else device
        on_device = torch.empty(1, device="cuda" if device is None else device)
        if not on_device.is_cuda:
            raise ValueError(f"device: expected a GPU, got {device}")
        self.device = on_device.device
        self._executor = self._create(on_device)
        self._in_inference_mode = torch.is_inference_mode_enabled()

        buckets = []
        for size, inputs in self._allocate_inputs().items():
            _native.executor_adopt(self._executor, size, inputs, None, None)
            counts = _native.executor_stage_idle(self._executor, size)
            input_ids, positions, *tensors = inputs
            metadata = self._metadata[size] = StaticAttentionMetadata(
                **dict(zip(_METADATA, tensors, strict=True))
            )
            if self.dp_size > 1:
                metadata.dp_token_counts = [len(input_ids)] * self.dp_size
                metadata.dp_is_decode = [1] * self.dp_size
            forward = functools.partial(self.model, input_ids, positions, metadata)
            buckets.append(Bucket(size, inputs, forward))
        self.real_sequences, self.real_tokens = (
            _int32_at(address, self.device, owner=self._executor) for address in counts
        )
        self._capture(buckets, self.device, warmup_runs=2)

    def _allocate_inputs(self) -> dict[int, list[Any]]:
        """Each bucket's inputs are the first rows of the top bucket's, all of them padding."""
        import torch

        top = self.buckets[-1] * self.num_decoding_tokens
        int32: dict[str, Any] = {"dtype": torch.int32, "device": self.device}
        ids, positions, slots, last_page_lens = (torch.zeros(top, **int32) for _ in range(4))
        indptr, *optional_offsets = (torch.arange(top + 1, **int32) for _ in range(4))
        pages = torch.full((top * self._pages_per_token,), self._pad_page, **int32)
        host_lens = torch.ones(top, dtype=torch.int32, device="cpu")

        def first(n: int) -> list[Any]:
            required = [ids[:n], positions[:n], slots[:n], indptr[: n + 1], pages]
            offsets = [tensor[: n + 1] for tensor in optional_offsets]
            return [*required, last_page_lens[:n], *offsets, host_lens[:n]]

        return {size: first(size * self.num_decoding_tokens) for size in self.buckets}

    def choose_bucket(
        self,
        num_tokens: int,
        dp_token_counts: Sequence[int] | None = None,
        dp_is_decode: Sequence[int] | None = None,
    ) -> int | None:
        """The bucket that every rank takes for these counts, or None if all run eagerly.

        It needs no GPU. Counts of the wrong length, negative ones, or an own count that is not
        `num_tokens` raise RuntimeError.
        """
        return self._choose(num_tokens, False, 0, *_votes(dp_token_counts, dp_is_decode)) or None

    def can_execute(
        self,
        input_ids: Any,
        dp_token_counts: Sequence[int] | None = None,
        dp_is_decode: Sequence[int] | None = None,
    ) -> bool:
        """Whether a graph serves a decode step of these tokens. False before `warmup`."""
        if not self._outputs:
            return False
        return self.choose_bucket(len(input_ids), dp_token_counts, dp_is_decode) is not None

    def execute(self, input_ids: Any, positions: Any, metadata: StaticAttentionMetadata) -> Any:
        """Runs one step, and returns the rows of its real tokens, valid until the next step.

        A step that no graph serves calls the model with these arguments, and counts as a fallback.
        As in `warmup`, the model then runs without gradients, and in inference mode if that did.
        """
        if self._submit(_native.executor_step, input_ids, positions, metadata):
            return self._take_output()
        import torch

        with torch.inference_mode() if self._in_inference_mode else torch.no_grad():
            return self.model(input_ids, positions, metadata)

    def stage(
        self, input_ids: Any, positions: Any, metadata: StaticAttentionMetadata
    ) -> StaticAttentionMetadata | None:
        """The first half of `execute`: returns the padded metadata, to plan attention from.

        None means that no graph serves the step, and that the caller should run the model.
        """
        bucket = self._submit(_native.executor_stage, input_ids, positions, metadata)
        return self._metadata.get(bucket)

    def launch(self) -> Any:
        """The second half of `execute`: replays the step that was staged last."""
        self._expect_warm()
        if self._staged is None:
            raise Error("no step is staged: call stage() first")
        _native.executor_launch(self._executor)
        return self._take_output()

    def close(self) -> None:
        """Frees the graphs before it returns. Call it before destroying an NCCL communicator."""
        super().close()
        self.real_sequences = self.real_tokens = self._staged = None
        self._metadata = {}

    def _choose(self, *step: object) -> int:
        try:
            return _native.executor_choose(self._chooser, *step)
        except ValueError as error:
            rename_argument(
                error, tokens="num_tokens", votes="dp_token_counts", can_replay="dp_is_decode"
            )
            raise Error(str(error)) from None

    def _submit(
        self,
        submit: Callable[..., None],
        input_ids: Any,
        positions: Any,
        metadata: StaticAttentionMetadata,
    ) -> int:
        """Returns the step's bucket, or 0 for a fallback."""
        self._expect_warm()
        self._staged = None
        tokens = len(input_ids)
        lengths = metadata.kv_seq_lens_host
        is_prefill = metadata.is_prefill or metadata.is_chunked_prefill
        step = (
            tokens,
            is_prefill,
            0 if lengths is None else max(_to_list(lengths), default=0),
            *_votes(metadata.dp_token_counts, metadata.dp_is_decode),
        )
        bucket = self._choose(*step)
        if bucket:
            submit(self._executor, *step, input_ids, positions, *_tensors_of(metadata))
            self._staged = bucket, tokens
        else:
            _native.executor_count_fallback(self._executor, *step)
            self._write_eager_counts(tokens, is_prefill)
        return bucket

    def _write_eager_counts(self, tokens: int, is_prefill: bool) -> None:
        """Where the sequences are unknown, their upper bound keeps any from passing for padding."""
        import torch

        sequences, rest = divmod(tokens, self.num_decoding_tokens)
        with torch.inference_mode():  # in which warm-up may have made these tensors
            self.real_sequences.fill_(tokens if is_prefill or rest else sequences)
            self.real_tokens.fill_(tokens)

    def _take_output(self) -> Any:
        assert self._staged is not None
        (bucket, tokens), self._staged = self._staged, None
        width = self.num_decoding_tokens
        return _cut(self._outputs[bucket], {bucket: tokens // width, bucket * width: tokens})


def _to_list(values: Any) -> list[int]:
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _votes(counts: Any, flags: Any) -> tuple[list[int], list[int]]:
    counts = [] if counts is None else _to_list(counts)
    return counts, [1] * len(counts) if flags is None else _to_list(flags)


def _cut(output: Any, real_rows: dict[int, int]) -> Any:
    """Drops the padded rows of each tensor that has a row for each sequence or token."""
    if shape := getattr(output, "shape", None):
        return output[: real_rows.get(shape[0])]
    if isinstance(output, dict):
        output = copy.copy(output)
        for key in list(output):
            output[key] = _cut(output[key], real_rows)
        return output
    if isinstance(output, tuple | list):
        return getattr(output, "_make", type(output))([_cut(item, real_rows) for item in output])
    if dataclasses.is_dataclass(output):
        output = copy.copy(output)
        for field in dataclasses.fields(output):
            value = _cut(getattr(output, field.name), real_rows)
            object.__setattr__(output, field.name, value)  # frozen ones too
    return output


def _conform(name: str, value: Any, static: Any) -> Any:
    """An int32 copy, made where the value is: PyTorch's copies to or from the host would wait."""
    import torch

    if not isinstance(value, torch.Tensor):
        on_gpu = hasattr(value, "__cuda_array_interface__")
        try:
            value = torch.as_tensor(value, device=static.device if on_gpu else "cpu")
        except (TypeError, ValueError, RuntimeError) as error:
            raise ValueError(f"{name}: expected int32 values: {error}") from None
    if value.numel() and (value.is_floating_point() or value.is_complex()):
        raise ValueError(f"{name}: expected integers, got {value.dtype}")
    if not value.is_cpu:
        if not static.is_cuda:
            raise ValueError(f"{name}: expected values on the host, got them on {value.device}")
        return value.to(static.device, torch.int32).contiguous()

    narrow = value.to(torch.int32).contiguous()
    changed = narrow.double() != value.double()  # the one type that all integers compare in
    if changed.any():
        first = value.flatten()[int(changed.byte().argmax())].item()
        raise ValueError(f"{name}: expected int32 values, got {first}")
    return narrow


def _int32_at(address: int, device: Any, owner: object) -> Any:
    import torch

    interface = {"shape": (1,), "typestr": "<i4", "data": (address, False), "version": 2}
    memory = SimpleNamespace(__cuda_array_interface__=interface, owner=owner)
    return torch.as_tensor(memory, device=device)
