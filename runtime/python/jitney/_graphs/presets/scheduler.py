"""A graph for each of a few token counts, for models whose input is pruned to varying lengths."""

import bisect
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from jitney import _native
from jitney._convert import integer, refusal, rename_argument
from jitney._graphs.declarations import Frame, Policy, checked_generators
from jitney._graphs.ladders import explicit_ladder, linear_ladder
from jitney._graphs.presets.preset import Preset, cuda_is_available

if TYPE_CHECKING:
    from jitney._graphs.gpu import Graphs


class SparsityScheduler(Preset):
    """Replays a forward pass at one of `n_buckets` sizes from `min_tokens` to `n_vis_max`.

    `buckets` replaces those sizes by a ladder of your own, which must reach `n_vis_max`.

    Attributes:
        buckets: the token counts, ascending.
        n_vis_max, n_buckets, min_tokens: as given. Setting one has no effect.
    """

    def __init__(
        self,
        n_vis_max: int,
        n_buckets: int = 10,
        min_tokens: int = 32,
        *,
        buckets: Iterable[int] | None = None,
    ) -> None:
        self._samples: Any = None
        self._outputs: dict[int, Any] = {}  # by bucket
        self.n_vis_max = n_vis_max
        self.n_buckets = n_buckets
        self.min_tokens = min_tokens
        try:
            if buckets is None:
                self.buckets = linear_ladder(n_vis_max, count=n_buckets, min_size=min_tokens)
            else:
                self.buckets = explicit_ladder(buckets)
        except (TypeError, ValueError) as error:
            rename_argument(
                error,
                max_size="n_vis_max",
                count="n_buckets",
                min_size="min_tokens",
                sizes="buckets",
            )
            raise
        if self.buckets[-1] < n_vis_max:
            raise refusal(
                "buckets", f"expected one that holds {n_vis_max}, got {self.buckets[-1]} at the top"
            )

    def get_bucket_idx(self, n: int) -> int:
        """The index of the smallest bucket that holds `n` tokens, or else of the largest."""
        return min(bisect.bisect_left(self.buckets, n), len(self.buckets) - 1)

    def snap_to_bucket(self, n: int) -> int:
        """The size of that bucket."""
        return self.buckets[self.get_bucket_idx(n)]

    def summary(self) -> str:
        """The buckets and whether they are captured, for a log."""
        return (
            f"SparsityScheduler: {len(self.buckets)} buckets\n"
            f"  Token counts: {self.buckets}\n"
            f"  Warmed up: {self._graphs is not None}"
        )

    def warmup(
        self,
        model_forward_fn: Callable[[dict[str, Any]], Any],
        sample_inputs_fn: Callable[[int], dict[str, Any]],
        n_warmup: int = 3,
        *,
        generators: Iterable[Any] = (),
        hook: Callable[[str, Frame], object] | None = None,
    ) -> None:
        """Captures `model_forward_fn(sample_inputs_fn(n))` anew for each bucket n.

        The sample's tensors on the GPU, of any shapes and nested or not, become that bucket's
        static inputs. So do pinned ones with axes, which the model may only copy to the GPU. The
        graph freezes its other values, which are held until `close`. A tensor that is expanded, or
        overlaps an earlier one, is copied first. But if a second sample has the same memory, that
        is taken to be the model's state, and its address is frozen instead.

        Each bucket first runs `n_warmup` times, and **those runs are real.** `Executor` explains
        that, `generators` and `hook`. Without CUDA it warns and returns.
        """
        n_warmup = integer("n_warmup", n_warmup, least=0)
        if not cuda_is_available():
            return
        from jitney._graphs.gpu import CaptureOptions, Graphs, find_gpu
        from jitney._graphs.outputs import NoAxes
        from jitney._graphs.presets.samples import Samples

        self.close()
        samples = Samples(sample_inputs_fn, self.buckets)
        graphs = Graphs(
            find_gpu(samples.device),
            Policy(self.buckets, eager_fallback=True),
            self.buckets,
            samples.static_inputs(),
            CaptureOptions(
                lambda frame: model_forward_fn(frame.inputs), NoAxes(), hook, None, n_warmup
            ),
        )
        with self._warming_up(graphs):
            graphs.capture({0}, checked_generators(generators))
            samples.note_captured()
            self._samples = samples
            self._outputs = {size: graphs.results[0, size, size]() for size in self.buckets}

    def replay(self, bucket_idx: int, new_inputs: Mapping[str, Any]) -> Any:
        """Copies `new_inputs` in and replays. The bucket-sized output lasts until the next replay.

        Unknown keys are ignored, and omitted ones keep their contents. An input that `copy_` would
        cast or broadcast goes that way, so a size of 1 is repeated and not padded. Otherwise a
        short one is padded with zeros, on any axis, and a long one raises ValueError, as does a
        tensor on the host that differs from the sample's. With another value for any other
        constant, the step runs without its graph, and warns.
        """
        graphs = self._graphs or self._warm()
        if not 0 <= bucket_idx < len(self.buckets):
            raise IndexError(f"bucket_idx: expected 0 to {len(self.buckets) - 1}, got {bucket_idx}")
        size = self.buckets[bucket_idx]
        samples = self._samples
        values: Iterable[Any] = map(new_inputs.get, samples.plain_keys)
        if samples.intricate_keys and not samples.intricate_keys.isdisjoint(new_inputs):
            values, changed = samples.split(size, new_inputs)
            if changed:
                return self._run_with_constants(graphs, size, values, changed)
        _native.executor_step_full(graphs.handle, size, *values)
        return self._outputs[size]

    def close(self) -> None:
        """Frees the graphs before it returns. Call it before destroying an NCCL communicator."""
        super().close()
        self._samples, self._outputs = None, {}

    def _run_with_constants(
        self, graphs: "Graphs", size: int, values: Iterable[Any], changed: dict[Any, Any]
    ) -> Any:
        from jitney._graphs.trees import name_of

        names = ", ".join(map(name_of, changed))
        warnings.warn(
            f"{names}: the graph has frozen another value, so this step runs without it, "
            "and slowly. Make the value a tensor on the GPU.",
            stacklevel=3,
        )
        _native.executor_stage_full(graphs.handle, size, *values)
        inputs = self._samples.inputs(size, changed)
        return graphs.run_eagerly(graphs.fall_back((size, 0, True, 0, None), inputs))


def make_scheduler(n_vis_max: int, n_buckets: int = 10, min_tokens: int = 32) -> SparsityScheduler:
    """The same as `SparsityScheduler(...)`."""
    return SparsityScheduler(n_vis_max, n_buckets, min_tokens)
