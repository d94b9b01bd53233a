"""A graph for each of a few token counts, for models whose input is pruned to varying lengths."""

import bisect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from jitney import _native
from jitney._convert import integer, refusal, rename_argument
from jitney._graphs.declarations import Frame, Policy, checked_generators
from jitney._graphs.ladders import explicit_ladder, linear_ladder
from jitney._graphs.presets.preset import Preset, cuda_is_available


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

        Each bucket first runs `n_warmup` times. `Executor` explains what is restored,
        `generators` and `hook`. Without CUDA it warns and returns.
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
            Policy(self.buckets),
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
            self._outputs = {size: graphs.views[0, size, size]() for size in self.buckets}

    def replay(self, bucket_idx: int, new_inputs: Mapping[str, Any], *, copy: bool = True) -> Any:
        """Copies `new_inputs` in, replays, and returns the output at the bucket's size.

        An omitted input keeps its contents. Others are cast as by `copy_`, and padded with zeros.
        A missing axis is broadcast, as is one entry on an axis that does not follow the bucket.
        ValueError refuses an unknown name, a long input, and another value for a frozen one.
        `copy` is as for `Executor.step`.
        """
        graphs = self._graphs or self._warm()
        if not 0 <= bucket_idx < len(self.buckets):
            raise IndexError(f"bucket_idx: expected 0 to {len(self.buckets) - 1}, got {bucket_idx}")
        size = self.buckets[bucket_idx]
        samples = self._samples
        values: Iterable[Any] = map(new_inputs.get, samples.plain_keys)
        if not samples.simple_keys.issuperset(new_inputs):
            values = samples.values_in(size, new_inputs)
        if graphs.doubts:
            graphs.dependencies.check()
        _native.executor_step_full(graphs.handle, size, *values)
        return graphs.copies((0, size, size)) if copy else self._outputs[size]

    def close(self) -> None:
        """Frees the graphs before it returns. Call it before destroying an NCCL communicator."""
        super().close()
        self._samples, self._outputs = None, {}


def make_scheduler(n_vis_max: int, n_buckets: int = 10, min_tokens: int = 32) -> SparsityScheduler:
    """The same as `SparsityScheduler(...)`."""
    return SparsityScheduler(n_vis_max, n_buckets, min_tokens)
