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
from jitney._graphs.inputs import BucketInputs, StaticInputs
from jitney._graphs.memory import view_of_memory
from jitney._graphs.outputs import ROOT, BucketOutput, Cuts, OutputAxes, Results, Shape
from jitney._graphs.trees import Path, flatten, is_array, leaves_of, name_of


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
    cuts: dict[Path, Cuts] = dataclasses.field(default_factory=dict)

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
        self.results = Results()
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
        # All run before any is captured, since a small one may grow a workspace that all use.
        self._warm_up(
            [variant for variant in variants if (variant, self._ladder[0]) not in self.buckets]
        )
        # The top bucket comes first in any case, so that the others fit in its memory.
        sizes = self._ladder if only is None else {only, self._ladder[-1]}
        keys = {(variant, size) for variant in variants for size in sizes}
        buckets = _largest_first(
            [self.buckets[key] for key in keys - self.results.of_bucket.keys()]
        )
        graphs = [self._capture(bucket, generators) for bucket in buckets]
        for bucket, (graph, raw_graph, output) in zip(buckets, graphs, strict=True):
            _native.executor_adopt(
                self.handle, *bucket.key, bucket.inputs.tensors, graph, raw_graph
            )
            self.results.of_bucket[bucket.key] = output
        self.capturer.synchronize()

    @contextlib.contextmanager
    def keeping_optional_inputs(self) -> Iterator[None]:
        """For a capture between steps, which pads every row."""
        buffers = [spec.like for spec in self._inputs.specs if spec.optional]
        contents = [buffer.clone() for buffer in buffers]
        yield
        with self.capturer.mode():
            for buffer, content in zip(buffers, contents, strict=True):
                buffer.copy_(content)

    def launch(self) -> Any:
        staged, self.staged = self.staged, None
        if staged is None:
            raise Error("no step is staged: call stage() first")
        if isinstance(staged, Frame):
            return self.run_eagerly(staged)
        _native.executor_launch(self.handle)
        return self.results[staged]()

    def close(self) -> None:
        _native.executor_close(self.handle)

    def fall_back(self, batch: Batch, inputs: Any = None, sequences: int | None = None) -> Frame:
        """Counts a step that has no bucket, and then refuses it or sets its real counts."""
        _native.executor_fall_back(self.handle, *batch)
        tokens, variant, eager, _, votes = batch
        if sequences is None:  # their upper bound keeps any from passing for padding
            sequences, rest = divmod(tokens, self._policy.width_of(variant))
            sequences = tokens if eager or rest else sequences
        with self.capturer.mode():
            counts = self.real_sequences.fill_(sequences), self.real_tokens.fill_(tokens)
        return Frame(inputs, "eager", variant, sequences, tokens, *counts, votes or [])

    def run_eagerly(self, frame: Frame) -> Any:
        with self.capturer.mode():
            return self._options.step(frame)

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
            cuts = axes.find({bucket.sizes: bucket.shapes for bucket in rungs}, capacities)
            for bucket in rungs:
                bucket.cuts = cuts[bucket.sizes]
        self.buckets |= {bucket.key: bucket for bucket in buckets}

    def _capture(self, bucket: Bucket, generators: Sequence[Any]) -> Captured:
        with self._phase("capture", bucket) as step:
            return self.capturer.capture(step, functools.partial(self._keep, bucket), generators)

    def _keep(self, bucket: Bucket, output: Any) -> BucketOutput:
        """What is neither cut nor the graph's own, such as the model's cache, stays as it is."""
        arrays = leaves_of(output, is_array, ROOT)
        for path, array in arrays.items() if self._options.axes.needs_warm_up else ():
            if (shape := tuple(array.shape)) != bucket.shapes.get(path):
                expected = f"expected the warm-up's shape, {bucket.shapes.get(path)}"
                raise Error(f"{name_of(path)}: {expected}, got {shape} in the capture")
        stand_ins = self.capturer.memory.stand_ins(arrays.values())
        try:
            changed, nest = flatten(
                output,
                lambda path, part: id(part) in stand_ins or bool(bucket.cuts.get(path)),
                ROOT,
            )
            nest(iter(changed.values()))
        except Exception as error:  # from a class of the user's that cannot be copied
            if any(bucket.cuts.values()):
                self._options.axes.report(f"cannot copy the output to cut its padding: {error!r}")
            return BucketOutput(bucket.sizes, [], [], lambda _: output)
        tensors = [stand_ins.get(id(array), array) for array in changed.values()]
        return BucketOutput(bucket.sizes, tensors, [bucket.cuts.get(p, {}) for p in changed], nest)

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
