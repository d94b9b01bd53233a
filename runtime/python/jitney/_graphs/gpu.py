"""What an executor or a preset holds on its GPU: a native executor, static inputs and graphs."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from jitney import _native
from jitney._convert import refusal
from jitney._errors import Error, UnavailableError
from jitney._graphs.capture import Captured, Capturer
from jitney._graphs.declarations import Batch, Frame, Key, Policy, Sizes
from jitney._graphs.dependencies import Dependencies
from jitney._graphs.inputs import BucketInputs, StaticInputs
from jitney._graphs.memory import view_of_memory
from jitney._graphs.outputs import ROOT, Cuts, OutputAxes, Shape
from jitney._graphs.reads import Reads, storages_of
from jitney._graphs.results import BucketOutput, Part, Results
from jitney._graphs.trees import Path, flatten, is_array, leaves_of, name_of
from jitney._graphs.watch import storage_of


class CaptureOptions(NamedTuple):
    step: Callable[[Frame], Any]
    axes: OutputAxes
    hook: Callable[[str, Frame], object] | None
    stream: torch.cuda.Stream | None
    warmup_runs: int


@dataclasses.dataclass
class Bucket:
    frame: Frame
    inputs: BucketInputs
    shapes: dict[Path, Shape] = dataclasses.field(default_factory=dict)  # of the outputs
    cuts: dict[Path, Cuts | None] = dataclasses.field(default_factory=dict)

    @property
    def key(self) -> tuple[int, int]:
        return self.frame.variant, self.frame.sequences

    @property
    def sizes(self) -> Sizes:
        return Sizes(self.frame.sequences, self.frame.tokens)


class Graphs:
    def __init__(
        self,
        device: torch.device,
        policy: Policy,
        ladder: Sequence[int],
        inputs: StaticInputs,
        options: CaptureOptions,
    ) -> None:
        self.device = device
        self.capturer = Capturer(device, options.stream)
        self.buckets: dict[tuple[int, int], Bucket] = {}  # those that are warmed up
        self.outputs: dict[tuple[int, int], BucketOutput] = {}  # of those that are captured
        self.views = Results(self.outputs, copy_on=None)
        self._copies = Results(self.outputs, copy_on=device)
        self.dependencies = Dependencies()
        self.doubts = self.dependencies.doubts  # every step looks
        self.staged: Key | Frame | None = None  # for `launch`; a frame is run eagerly
        self._policy = policy
        self._ladder = ladder
        self._inputs = inputs
        self._options = options
        self.handle = _native.executor_create(
            policy, inputs.specs, inputs.conform, self.capturer.on_device
        )
        self._adopt_inputs(0, ladder[-1])
        self.real_sequences, self.real_tokens = (
            view_of_memory(address, 4, device, owner=self.handle).view(torch.int32)
            for address in _native.executor_stage_idle(self.handle, 0, ladder[-1])
        )

    def capture(
        self, variants: Collection[int], generators: Sequence[Any], only: int | None = None
    ) -> None:
        """Captures every bucket that has no graph, or `only` one. A failure keeps none of them."""
        self.staged = None
        self.dependencies.check()
        # All run before any is captured, since a small one may grow a workspace that all use.
        self._warm_up(
            [variant for variant in variants if (variant, self._ladder[0]) not in self.buckets]
        )
        # The top bucket comes first in any case, so that the others fit in its memory.
        sizes = self._ladder if only is None else {only, self._ladder[-1]}
        keys = {(variant, size) for variant in variants for size in sizes}
        buckets = _largest_first([self.buckets[key] for key in keys - self.outputs.keys()])
        watched = [(bucket, Reads(self.device, self.capturer.survivors)) for bucket in buckets]
        graphs = [self._capture(bucket, reads, generators) for bucket, reads in watched]
        self.dependencies.add(read for _, reads in watched for read in reads.of_the_model)
        for bucket, (graph, raw_graph, output) in zip(buckets, graphs, strict=True):
            _native.executor_adopt(
                self.handle, *bucket.key, bucket.inputs.tensors, graph, raw_graph
            )
            self.outputs[bucket.key] = output
        self.capturer.synchronize()

    def copies(self, key: Key) -> Any:
        """The outputs of the step that was just enqueued, which the next one will not overwrite."""
        output = self._copies[key]()
        _native.executor_fence(self.handle)
        return output

    def launch(self, copy: bool) -> Any:
        staged, self.staged = self.staged, None
        if staged is None:
            raise Error("no step is staged: call stage() first")
        if isinstance(staged, Frame):
            return self.run_eagerly(functools.partial(self._options.step, staged), copy)
        if self.doubts:
            self.dependencies.check()
        _native.executor_launch(self.handle)
        return self.copies(staged) if copy else self.views[staged]()

    def close(self) -> None:
        _native.executor_close(self.handle)

    def fall_back(self, batch: Batch, inputs: Any = None, sequences: int | None = None) -> Frame:
        """Counts a step that has no bucket, and then refuses it or sets its real counts."""
        _native.executor_fall_back(self.handle, *batch)
        tokens, variant, eager, _, votes = batch
        if sequences is None:  # their upper bound keeps any from passing for padding
            sequences, rest = divmod(tokens, self._policy.width_of(variant))
            sequences = tokens if eager or rest else sequences
        _native.executor_fence(self.handle)
        with self.capturer.mode():
            counts = self.real_sequences.fill_(sequences), self.real_tokens.fill_(tokens)
        return Frame(inputs, "eager", variant, sequences, tokens, *counts, votes or [])

    def run_eagerly(self, step: Callable[[], Any], copy: bool) -> Any:
        """Of what such a step returns, only the real counts are overwritten by the next."""
        with self.capturer.mode():
            output = step()
        if copy:
            counts = storages_of([self.real_sequences, self.real_tokens])
            views, nest = flatten(output, lambda _, part: storage_of(part) in counts)
            output = nest(view.clone() for view in views.values())
        _native.executor_fence(self.handle)
        return output

    def _adopt_inputs(self, variant: int, size: int) -> BucketInputs:
        inputs = self._inputs.of_bucket(Sizes(size, size * self._policy.width_of(variant)))
        _native.executor_adopt(self.handle, variant, size, inputs.tensors, None, None)
        return inputs

    def _new_bucket(self, variant: int, size: int) -> Bucket:
        inputs = self._adopt_inputs(variant, size)
        tokens, ranks = size * self._policy.width_of(variant), self._policy.dp_size
        votes = [(tokens, variant, 1)] * ranks if ranks > 1 else []
        counts = self.real_sequences, self.real_tokens
        return Bucket(
            Frame(inputs.nested(), "replay", variant, size, tokens, *counts, votes), inputs
        )

    def _warm_up(self, variants: Sequence[int]) -> None:
        if not variants:
            return
        buckets = _largest_first([self._new_bucket(v, n) for v in variants for n in self._ladder])
        self.capturer.free_cached_memory()
        for bucket in buckets:
            with self._phase("warmup", bucket) as step:
                bucket.shapes = self.capturer.warm_up(step, self._options.warmup_runs)
        self.capturer.free_cached_memory()
        self.capturer.memory.prepare_capture()

        axes = self._options.axes
        capacities = {
            spec.shape[spec.axis] for spec in self._inputs.specs if spec.varies == "ragged"
        }
        everything = [*self.buckets.values(), *buckets]
        axes.expect_declared_among(path for bucket in everything for path in bucket.shapes)
        for variant in variants:
            rungs = [bucket for bucket in buckets if bucket.frame.variant == variant]
            shapes = {bucket.sizes: bucket.shapes for bucket in rungs}
            cuts = axes.find(shapes, capacities, has_ranks=self._policy.dp_size > 1)
            for bucket in rungs:
                bucket.cuts = cuts[bucket.sizes]
        self.buckets |= {bucket.key: bucket for bucket in buckets}

    def _capture(self, bucket: Bucket, reads: Reads, generators: Sequence[Any]) -> Captured:
        keep = functools.partial(self._keep, bucket, reads)
        with self._phase("capture", bucket) as step:
            captured = self.capturer.capture(step, reads, keep, generators)
            reads.finish()
        return captured

    def _keep(self, bucket: Bucket, reads: Reads, output: Any) -> BucketOutput:
        """What is neither cut nor the graph's own, such as the model's cache, stays as it is."""
        arrays = leaves_of(output, is_array, ROOT)
        for path, array in arrays.items() if self._options.axes.needs_warm_up else ():
            if (shape := tuple(array.shape)) != bucket.shapes.get(path):
                expected = f"expected the warm-up's shape, {bucket.shapes.get(path)}"
                raise Error(f"{name_of(path)}: {expected}, got {shape} in the capture")
        stand_ins = self.capturer.memory.stand_ins(arrays.values())
        inputs = storages_of([*bucket.inputs.tensors, self.real_sequences, self.real_tokens])
        parts = {}
        for path, array in arrays.items():
            cuts = bucket.cuts.get(path, {})
            is_new = id(array) in stand_ins or not reads.existed(array)
            if (is_overwritten := is_new or storage_of(array) in inputs) or cuts:
                parts[path] = Part(stand_ins.get(id(array), array), cuts, is_overwritten)
        try:
            _, nest = flatten(output, lambda path, _: path in parts, ROOT)
            nest(part.tensor for part in parts.values())
        except Exception as error:  # from a class of the user's
            raise refusal("outputs", f"cannot copy what holds their tensors: {error!r}") from error
        return BucketOutput(bucket.sizes, [*parts.values()], nest)

    @contextlib.contextmanager
    def _phase(self, phase: str, bucket: Bucket) -> Iterator[Callable[[], Any]]:
        """Pads all rows, and yields the step to run between the two hooks."""
        frame = dataclasses.replace(bucket.frame, phase=phase, inputs=bucket.inputs.nested())
        nested = bucket.inputs.nested_for_capture if phase == "capture" else bucket.inputs.nested
        hook = self._options.hook or (lambda *_: None)
        _native.executor_stage_idle(self.handle, *bucket.key)
        with self.capturer.mode():
            hook(f"before_{phase}", frame)
            try:
                yield lambda: self._options.step(dataclasses.replace(frame, inputs=nested()))
            finally:  # other ranks may be waiting in it
                hook(f"after_{phase}", frame)


def find_gpu(device: Any) -> torch.device:
    if not torch.cuda.is_available():
        raise UnavailableError("PyTorch finds no GPU")
    found = torch.empty(0, device=device).device
    if found.type != "cuda":
        raise refusal("device", f"expected a GPU, got {device}")
    return found


def _largest_first(buckets: list[Bucket]) -> list[Bucket]:
    """Ranks must capture in the same order, so it leaves no tie."""
    return sorted(buckets, key=lambda bucket: (-bucket.frame.tokens, bucket.frame.variant))
