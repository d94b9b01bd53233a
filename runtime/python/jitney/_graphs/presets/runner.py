"""Bucketed graphs for the decode steps of a model with paged attention."""

import functools
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from jitney import _native
from jitney._convert import refusal, rename_argument, to_list
from jitney._errors import Error
from jitney._graphs.declarations import (
    Axis,
    Batch,
    Frame,
    Key,
    Policy,
    Vote,
    checked_generators,
    chooser_and_ladder,
)
from jitney._graphs.presets.paged_inputs import PagedInputs, StaticAttentionMetadata
from jitney._graphs.presets.preset import Preset, cuda_is_available

if TYPE_CHECKING:
    from jitney._graphs.gpu import Graphs

_NO_RANKS = ()


class DecodeGraphRunner(Preset):
    """Runs `model(input_ids, positions, metadata)` as a graph, padded to the nearest bucket.

    Args:
        model: returns tensors, nested in any way.
        device: the GPU, or None to name it in `warmup`.
        max_batch: the most sequences in a step, over all ranks.
        max_model_len: the longest context that a graph serves.
        dp_size, dp_rank: the data-parallel ranks, and which one this is.
        decode_batch_size_limit: caps the sequences that this rank keeps graphs for.
        num_decoding_tokens: the tokens of each sequence in a step, for speculative decoding.
        page_size: the KV slots in a page.
        pad_slot, pad_page: padded rows write this slot and read this page, so keep both free.
        buckets: the ladder, in sequences. By default `decode_ladder` of this rank's capacity.
        token_dtype, position_dtype: of the model's ids and positions: "int32" or "int64".
        position_rows: makes the positions [position_rows, T], as mRoPE's [3, T].
        extra_inputs: `Input`s by name. Steps bring them, and the model gets them, as keywords.
        outputs: as for `Executor`.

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
        model: Callable[..., Any],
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
        buckets: Iterable[int] = (),
        token_dtype: Any = "int32",
        position_dtype: Any = "int32",
        position_rows: int | None = None,
        extra_inputs: Mapping[str, Any] | None = None,
        outputs: Mapping[str, Sequence[int | Axis | None]] | None = None,
    ) -> None:
        self._policy = Policy(
            list(buckets), (), max_batch, max_model_len, dp_size, dp_rank,
            decode_batch_size_limit, num_decoding_tokens, eager_fallback=True,
        )  # fmt: skip
        self._chooser, self.buckets = chooser_and_ladder(self._policy)
        self._paged = PagedInputs(
            self._policy, page_size, pad_slot, pad_page, token_dtype, position_dtype, position_rows
        )
        self._tensors_of = operator.attrgetter(*self._paged.metadata)
        self._extra_inputs = dict(extra_inputs or {})
        for name in self._extra_inputs.keys() & {*self._paged.declared, "metadata", "copy"}:
            raise refusal("extra_inputs", f"expected names of their own, got {name!r}")
        self._outputs = outputs
        self._position_rows = position_rows

        self.model = model
        self.device = device
        self.max_batch = -(-max_batch // dp_size)
        self.max_model_len = max_model_len
        self.dp_size = dp_size
        self.dp_rank = dp_rank
        self.num_decoding_tokens = num_decoding_tokens
        self.real_sequences: Any = None
        self.real_tokens: Any = None
        self._metadata: dict[int, StaticAttentionMetadata] = {}

    def warmup(
        self,
        device: Any = None,
        *,
        generators: Iterable[Any] = (),
        hook: Callable[[str, Frame], object] | None = None,
    ) -> None:
        """Runs every bucket twice, with no real rows, and captures it. A second call does nothing.

        `Executor` explains what is restored, `generators` and `hook`. Without CUDA it
        warns and returns, and `can_execute` stays False.
        """
        if self._graphs is not None or not cuda_is_available():
            return
        from jitney._graphs.gpu import CaptureOptions, Graphs, find_gpu
        from jitney._graphs.inputs import DeclaredInputs
        from jitney._graphs.outputs import OutputAxes

        self._extra_values = DeclaredInputs(self._extra_inputs).values_in
        step = functools.partial(_call_model, self.model, self._paged.metadata, self._metadata)
        options = CaptureOptions(step, OutputAxes(self._outputs), hook, None, warmup_runs=2)
        device = self.device if device is None else device
        device = self.device = find_gpu("cuda" if device is None else device)
        top = self._policy.widest(self.buckets[-1])
        inputs = self._paged.allocate(device, top, self._extra_inputs)
        graphs = Graphs(device, self._policy, self.buckets, inputs, options)
        with self._warming_up(graphs):  # in which the model may read the counts
            self.real_sequences, self.real_tokens = graphs.real_sequences, graphs.real_tokens
            graphs.capture({0}, checked_generators(generators))
        for size, metadata in self._metadata.items():  # a capture saw a stand-in
            metadata.kv_seq_lens_host = graphs.buckets[0, size].frame.inputs["kv_seq_lens_host"]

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
        return self._choose((num_tokens, 0, False, 0, _votes(dp_token_counts, dp_is_decode)))

    def can_execute(
        self,
        input_ids: Any,
        dp_token_counts: Sequence[int] | None = None,
        dp_is_decode: Sequence[int] | None = None,
    ) -> bool:
        """Whether a graph serves a decode step of these tokens. False before `warmup`."""
        if self._graphs is None:
            return False
        return self.choose_bucket(len(input_ids), dp_token_counts, dp_is_decode) is not None

    def execute(
        self,
        input_ids: Any,
        positions: Any,
        metadata: StaticAttentionMetadata,
        *,
        copy: bool = True,
        **extra: Any,
    ) -> Any:
        """Runs one step, and returns the rows of its real tokens. `copy` is as for `Executor.step`.

        A step that no graph serves calls the model with these arguments, and counts as a fallback.
        As in `warmup`, the model then runs without gradients, and in inference mode if that did.
        """
        graphs = self._graphs or self._warm()
        if key := self._submit(
            graphs, _native.executor_step, input_ids, positions, metadata, extra
        ):
            return graphs.copies(key) if copy else graphs.views[key]()
        step = functools.partial(self.model, input_ids, positions, metadata, **extra)
        return graphs.run_eagerly(step, copy)

    def stage(
        self, input_ids: Any, positions: Any, metadata: StaticAttentionMetadata, **extra: Any
    ) -> StaticAttentionMetadata | None:
        """The first half of `execute`: returns the padded metadata, to plan attention from.

        None means that no graph serves the step, and that the caller should run the model.
        """
        graphs = self._warm()
        key = self._submit(graphs, _native.executor_stage, input_ids, positions, metadata, extra)
        graphs.staged = key
        return self._metadata[key[1]] if key else None

    def launch(self, *, copy: bool = True) -> Any:
        """The second half of `execute`: replays the step that was staged last."""
        return self._warm().launch(copy)

    def close(self) -> None:
        """Frees the graphs before it returns. Call it before destroying an NCCL communicator."""
        super().close()
        self.real_sequences = self.real_tokens = None
        self._metadata = {}

    def _choose(self, batch: Batch) -> int | None:
        try:
            return _native.executor_choose(self._chooser, *batch)[1] or None
        except ValueError as error:
            rename_argument(
                error, tokens="num_tokens", votes="dp_token_counts", can_replay="dp_is_decode"
            )
            raise Error(str(error)) from None

    def _submit(
        self,
        graphs: "Graphs",
        submit: Callable[..., Key | None],
        input_ids: Any,
        positions: Any,
        metadata: StaticAttentionMetadata,
        extra: dict[str, Any],
    ) -> Key | None:
        """Returns None for a fallback. It calls the binding itself, to spare the host's time."""
        lengths = metadata.kv_seq_lens_host
        counts, flags = metadata.dp_token_counts, metadata.dp_is_decode
        shape = getattr(input_ids, "shape", None)  # which is quicker than a tensor's len()
        tokens = shape[0] if shape else len(input_ids)
        eager = metadata.is_prefill or metadata.is_chunked_prefill
        longest = 0 if lengths is None else max(to_list(lengths), default=0)
        votes = None if counts is flags is _NO_RANKS else _votes(counts, flags)
        others = self._tensors_of(metadata)
        if self._position_rows and len(positions) != self._position_rows:  # or it would be padded
            raise refusal("positions", f"expected {self._position_rows} rows, got {len(positions)}")
        if extra:
            others += tuple(self._extra_values(extra))
        graphs.staged = None
        if graphs.doubts:
            graphs.dependencies.check()
        try:
            if key := submit(
                graphs.handle, tokens, 0, eager, longest, votes, input_ids, positions, *others
            ):
                return key
        except ValueError:
            self._choose((tokens, 0, eager, longest, votes))  # whose errors are of another type
            raise
        graphs.fall_back((tokens, 0, eager, longest, votes))
        return None


def _call_model(
    model: Callable[..., Any],
    names: list[str],
    by_bucket: dict[int, StaticAttentionMetadata],
    frame: Frame,
) -> Any:
    """A bucket keeps its metadata, on which the model may leave a plan for `stage`'s caller."""
    inputs = frame.inputs
    tensors = {name: inputs.pop(name) for name in names}
    metadata = by_bucket.setdefault(frame.sequences, StaticAttentionMetadata(**tensors))
    vars(metadata).update(tensors)  # which an earlier run may have replaced
    if frame.votes:
        metadata.dp_token_counts = [tokens for tokens, _, _ in frame.votes]
        metadata.dp_is_decode = [1] * len(frame.votes)
    return model(inputs.pop("input_ids"), inputs.pop("positions"), metadata, **inputs)


def _votes(counts: Any, flags: Any) -> list[Vote]:
    counts = [] if counts is None else to_list(counts)
    flags = [1] * len(counts) if flags is None else to_list(flags)
    if len(flags) != len(counts):
        expected = f"expected {len(counts)} flags, one for each count"
        raise Error(f"dp_is_decode: {expected}, got {len(flags)}")
    return [(count, 0, flag) for count, flag in zip(counts, flags, strict=True)]
