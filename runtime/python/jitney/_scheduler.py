"""A graph for each of a few token counts, for models whose input is pruned to varying lengths."""

import bisect
import functools
from collections.abc import Callable, Mapping
from typing import Any

from jitney import _native
from jitney._convert import rename_argument
from jitney._graphs import GraphOwner, cuda_is_available
from jitney._ladders import linear_ladder


class SparsityScheduler(GraphOwner):
    """Replays a forward pass at one of `n_buckets` sizes from `min_tokens` to `n_vis_max`.

    Attributes:
        buckets: the token counts, ascending.
        n_vis_max, n_buckets, min_tokens: as given. Setting one has no effect.
    """

    def __init__(self, n_vis_max: int, n_buckets: int = 10, min_tokens: int = 32) -> None:
        super().__init__()
        self.n_vis_max = n_vis_max
        self.n_buckets = n_buckets
        self.min_tokens = min_tokens
        try:
            self.buckets = linear_ladder(n_vis_max, count=n_buckets, min_size=min_tokens)
        except (TypeError, ValueError) as error:
            rename_argument(error, max_size="n_vis_max", count="n_buckets", min_size="min_tokens")
            raise
        self._keys: tuple[Any, ...] = ()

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
            f"  Warmed up: {bool(self._outputs)}"
        )

    def warmup(
        self,
        model_forward_fn: Callable[[dict[str, Any]], Any],
        sample_inputs_fn: Callable[[int], dict[str, Any]],
        n_warmup: int = 3,
    ) -> None:
        """Captures `model_forward_fn(sample_inputs_fn(n))` anew for each bucket n.

        The sample's tensors, of any shapes, become that bucket's static inputs. Its other values
        are constants, held with the function until `close`. Each bucket first runs `n_warmup`
        times; with 0, PyTorch replays the graphs. Without CUDA it warns and returns.
        """
        if not hasattr(n_warmup, "__index__"):
            raise TypeError(f"n_warmup: expected an integer, got {type(n_warmup).__name__}")
        if n_warmup < 0:
            raise ValueError(f"n_warmup: expected at least 0, got {n_warmup}")
        if not cuda_is_available():
            return
        import torch

        from jitney._capture import Bucket

        self.close()
        samples = {size: dict(sample_inputs_fn(size)) for size in self.buckets}
        tensors = {
            key: value
            for sample in samples.values()
            for key, value in sample.items()
            if isinstance(value, torch.Tensor)
        }
        device = next((t.device for t in tensors.values() if t.is_cuda), torch.device("cuda"))
        on_device = torch.empty(1, device=device)
        self._keys = tuple(tensors)
        self._executor = _native.executor_create(
            map(str, tensors), _conform, on_device, self.buckets, *tensors.values()
        )
        buckets = [
            Bucket(size, [*map(sample.get, tensors)], functools.partial(model_forward_fn, sample))
            for size, sample in samples.items()
        ]
        self._capture(buckets, on_device.device, n_warmup)

    def replay(self, bucket_idx: int, new_inputs: Mapping[str, Any]) -> Any:
        """Copies `new_inputs` in and replays. The bucket-sized output lasts until the next replay.

        Unknown keys are ignored, and omitted ones keep their contents. An input that `copy_` would
        cast or broadcast goes that way. Otherwise a short one is padded with zeros, and a long one
        raises ValueError.
        """
        if not self._outputs:
            self._expect_warm()
        if not 0 <= bucket_idx < len(self.buckets):
            raise IndexError(f"bucket_idx: expected 0 to {len(self.buckets) - 1}, got {bucket_idx}")
        size = self.buckets[bucket_idx]
        _native.executor_replay(self._executor, size, *map(new_inputs.get, self._keys))
        return self._outputs[size]


def _conform(name: str, value: Any, static: Any) -> Any:
    import torch

    try:
        value = torch.as_tensor(value, dtype=static.dtype, device=static.device)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name}: expected a tensor or numbers: {error}") from None
    sizes = zip(reversed(value.shape), reversed(static.shape), strict=False)
    if value.ndim <= static.ndim and all(size in (1, full) for size, full in sizes):
        value = value.expand_as(static)
    return value.contiguous()


def make_scheduler(n_vis_max: int, n_buckets: int = 10, min_tokens: int = 32) -> SparsityScheduler:
    """The same as `SparsityScheduler(...)`."""
    return SparsityScheduler(n_vis_max, n_buckets, min_tokens)
