"""The graph-bucketing executor, for PyTorch. Only making one imports torch."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from jitney import _native
from jitney._convert import from_json, integer, refusal, to_list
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
from jitney._graphs.owner import GraphOwner
from jitney._types import Json

if TYPE_CHECKING:
    from jitney._graphs.gpu import Graphs


class Executor(GraphOwner):
    """Runs `step(frame)` as a CUDA graph for each bucket. See docs/guide/graphs.md.

    One thread at a time may use it, and several may warm theirs up at once. The step and the hook
    run without gradients, and in inference mode if `warmup` did, also in eager steps. Messages name
    a nested input or output by its path, such as "output.hidden_states.0".

    Args:
        step: enqueues one step on `frame.inputs`, and returns tensors, nested in any way.
        inputs: `Input`s, in a dict or nested in any way.
        outputs: shapes by name, such as `{"output.logits": [None, TOKENS]}`, for the outputs whose
            padded axes the warm-up cannot tell. None is an axis that is never cut.
        device: the GPU.
        buckets: the ladder, in sequences. By default `decode_ladder` of this rank's capacity.
        max_batch: the most sequences in a step, over all ranks. By default the top bucket for each.
        num_decoding_tokens: the tokens of each sequence in a step.
        variant_tokens: replaces that for the variants 0, 1, ...
        max_model_len: a step whose `longest_context` is over this does not replay.
        dp_size, dp_rank: the data-parallel ranks, and which one this is.
        decode_batch_size_limit: caps the sequences that this rank keeps graphs for.
        eager_fallback: runs a step that no graph can serve directly, instead of refusing it.
        hook: `hook(event, frame)` runs around each bucket's warm-up and capture, to restore state
            or for barriers. The events are "before_warmup", "after_warmup", "before_capture" and
            "after_capture". An "after" runs even if the step failed.
        capture_stream: for warm-up and capture. By default a private one.
        warmup_runs: for each bucket. A step that writes state, or has ranks, runs at least twice.
        capture_on_first_use: a step warms up its variant and captures its bucket, if need be.
        share_inputs: takes the required GPU inputs' buffers from `share_input_buffer`'s registry.

    Attributes:
        buckets: the sizes of the graphs, in sequences.
    """

    def __init__(
        self,
        step: Callable[[Frame], Any],
        inputs: Any,
        *,
        outputs: Mapping[str, Sequence[int | Axis | None]] | None = None,
        device: Any = "cuda",
        buckets: Iterable[int] = (),
        max_batch: int | None = None,
        num_decoding_tokens: int = 1,
        variant_tokens: Iterable[int] = (),
        max_model_len: int | None = None,
        dp_size: int = 1,
        dp_rank: int = 0,
        decode_batch_size_limit: int | None = None,
        eager_fallback: bool = False,
        hook: Callable[[str, Frame], object] | None = None,
        capture_stream: Any = None,
        warmup_runs: int = 1,
        capture_on_first_use: bool = False,
        share_inputs: bool = False,
    ) -> None:
        from jitney._graphs.gpu import CaptureOptions
        from jitney._graphs.inputs import DeclaredInputs
        from jitney._graphs.outputs import OutputAxes

        self._policy = Policy(
            list(buckets), list(variant_tokens), max_batch, max_model_len, dp_size, dp_rank,
            decode_batch_size_limit, num_decoding_tokens, eager_fallback,
        )  # fmt: skip
        self._chooser, self.buckets = chooser_and_ladder(self._policy)
        if capture_on_first_use and dp_size > 1:
            problem = (
                f"expected 1 to capture on first use, as ranks capture together, got {dp_size}"
            )
            raise refusal("dp_size", problem)
        axes, warmup_runs = OutputAxes(outputs), integer("warmup_runs", warmup_runs, least=1)
        self._options = CaptureOptions(step, axes, hook, capture_stream, warmup_runs)
        self._inputs = DeclaredInputs(inputs)
        self._device = device
        self._capture_on_first_use = capture_on_first_use
        self._share_inputs = share_inputs
        self._generators: list[Any] = []

    def warmup(self, variants: Iterable[int] = (0,), *, generators: Iterable[Any] = ()) -> None:
        """Runs every bucket of `variants` that has no graph on padding alone, then captures them.

        Tensors of up to 1 MiB that every run writes, such as a cache's length, are then restored.
        If the step fails, its exception comes back unchanged, none of these graphs is kept, and it
        can be called again.

        An output is refused until it is declared in `outputs` if an axis neither follows the tokens
        or sequences nor stays fixed, if it is as long as a ragged input, or if there is one bucket.

        A random number that is drawn on the host would be frozen, so a step that draws one from
        `random`, NumPy or PyTorch is refused. The warm-up draws on the GPU too. PyTorch itself must
        replay a graph that draws, which costs the host a few microseconds more. Only its releases
        2.11 and 2.16 can tell which graphs do, so under others it replays them all.

        Args:
            variants: name all in one call, as a later warm-up needs memory of its own.
            generators: the `torch.Generator`s that the step draws from, besides the default one.
                They also count for later captures.
        """
        graphs = self._open()
        self._generators += checked_generators(generators)
        self._capture(graphs, {integer("variants", variant) for variant in variants})

    def step(
        self,
        inputs: Any = None,
        *,
        tokens: int | None = None,
        variant: int = 0,
        eager: bool = False,
        longest_context: int = 0,
        votes: Any = None,
        copy: bool = True,
    ) -> Any:
        """Runs one step on the current stream, and returns its outputs without their padding.

        They are yours to keep, or to pass to the next step. But a view of the model's state stays
        one, and an object with nothing to cut or copy, such as a cache, comes back as itself.

        Args:
            inputs: tensors or lists, nested as they were declared. An idle rank needs none.
            tokens: needed only if no input has an axis of tokens or sequences.
            variant: whose graphs to use. One that has none is refused, unless they are captured on
                first use.
            eager: this step must not replay, as when it is a prefill.
            longest_context: to compare with `max_model_len`.
            votes: with several ranks, from `gather_votes`.
            copy: False returns views, which are quicker but last only until the next step.
        """
        values = self._inputs.values_in(inputs)
        batch = self._batch(values, tokens, variant, eager, longest_context, votes)
        graphs = self._graphs or self._warm()
        if key := self._submit(graphs, _native.executor_step, batch, values):
            return graphs.copies(key) if copy else graphs.views[key]()
        frame = self._eager_frame(graphs, batch, values)
        return graphs.run_eagerly(functools.partial(self._options.step, frame), copy)

    def stage(
        self,
        inputs: Any = None,
        *,
        tokens: int | None = None,
        variant: int = 0,
        eager: bool = False,
        longest_context: int = 0,
        votes: Any = None,
    ) -> Frame:
        """The first half of `step`: returns the frame with the padded inputs, to plan from."""
        values = self._inputs.values_in(inputs)
        batch = self._batch(values, tokens, variant, eager, longest_context, votes)
        graphs = self._graphs or self._warm()
        if key := self._submit(graphs, _native.executor_stage, batch, values):
            graphs.staged = key
            return graphs.buckets[key[:2]].frame
        frame = graphs.staged = self._eager_frame(graphs, batch, values)
        return frame

    def launch(self, *, copy: bool = True) -> Any:
        """The second half of `step`: runs the step that was staged last."""
        return self._warm().launch(copy)

    def vote(
        self, tokens: int, *, variant: int = 0, eager: bool = False, longest_context: int = 0
    ) -> Vote:
        """What this rank tells the others of its next step. It needs no GPU."""
        return _native.executor_vote(self._chooser, tokens, variant, eager, longest_context, None)

    def choose(
        self,
        tokens: int,
        *,
        variant: int = 0,
        eager: bool = False,
        longest_context: int = 0,
        votes: Any = None,
    ) -> int | None:
        """The bucket that every rank takes for such a step, or None. It needs no GPU."""
        batch = self._batch([], tokens, variant, eager, longest_context, votes)
        return _native.executor_choose(self._chooser, *batch)[1] or None

    def statistics(self) -> Json:
        """Steps and padded rows for each bucket, fallbacks, and the histogram of sizes."""
        handle = self._graphs.handle if self._graphs else self._chooser
        return from_json(_native.executor_statistics(handle))

    def _open(self) -> "Graphs":
        if self._graphs is None:
            from jitney._graphs.gpu import Graphs, find_gpu

            device, top = find_gpu(self._device), self._policy.widest(self.buckets[-1])
            inputs = self._inputs.allocate(device, top, self._share_inputs)
            self._graphs = Graphs(device, self._policy, self.buckets, inputs, self._options)
        return self._graphs

    def _warm(self) -> "Graphs":
        if self._graphs is None and not self._capture_on_first_use:
            raise Error("the executor has no graphs: call warmup() first")
        return self._open()

    def _capture(self, graphs: "Graphs", variants: set[int], only: int | None = None) -> None:
        try:
            graphs.capture(variants, self._generators, only)
        except BaseException:
            if not graphs.outputs:  # PyTorch cannot use a pool whose graphs are all gone
                self.close()
            raise

    def _batch(
        self,
        values: list[Any],
        tokens: int | None,
        variant: int,
        eager: bool,
        longest: int,
        votes: Any,
    ) -> Batch:
        if tokens is None:
            tokens = self._inputs.count(values, "tokens")
        if tokens is None:
            sequences = self._inputs.count(values, "sequences")
            if sequences is None and any(value is not None for value in values):
                raise refusal("tokens", "expected a count, as no input has an axis to tell it from")
            tokens = (sequences or 0) * self._policy.width_of(variant)
        return tokens, variant, eager, longest, None if votes is None else to_list(votes)

    def _submit(
        self, graphs: "Graphs", submit: Callable[..., Key | None], batch: Batch, values: list[Any]
    ) -> Key | None:
        """Returns None for a step that has no bucket."""
        graphs.staged = None
        if graphs.doubts:
            graphs.dependencies.check()
        if key := submit(graphs.handle, *batch, *values):
            return key
        variant, bucket, _ = _native.executor_choose(graphs.handle, *batch)
        if not bucket:
            return None
        if not self._capture_on_first_use:
            raise Error(f"variant {variant} has no graphs: name it in warmup()")
        values = _copied(values)  # they may be results, which the warm-up overwrites
        self._capture(graphs, {variant}, only=bucket)
        return submit(graphs.handle, *batch, *values)

    def _eager_frame(self, graphs: "Graphs", batch: Batch, values: list[Any]) -> Frame:
        inputs = self._inputs.for_eager_step(values, graphs.device, is_idle=batch[0] == 0)
        return graphs.fall_back(batch, inputs, self._inputs.count(values, "sequences"))


def _copied(value: Any) -> Any:
    from jitney._graphs.trees import flatten, is_array
    from jitney._hooks import dense_copy

    arrays, nest = flatten(value, is_array)
    return nest(map(dense_copy, arrays.values()))
