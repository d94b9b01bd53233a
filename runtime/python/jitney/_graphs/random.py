"""Tells whether a capture drew random numbers. Only PyTorch's own replay of it draws new ones."""

from collections.abc import Sequence

import torch

from jitney._errors import Error

# PyTorch 2.16 registers a generator with the graph when the capture first uses it, and can be asked
# afterwards. In 2.11 a generator must be registered first, and its state shows the capture's draws.
_states_used_by = getattr(torch.cuda.CUDAGraph, "_get_rng_state_buffers", None)
_STATE_TELLS = torch.__version__.startswith("2.11.")


class Draws:
    """Watches one capture. Make it before the capture begins."""

    def __init__(self, graph: torch.cuda.CUDAGraph, generators: Sequence[torch.Generator]) -> None:
        self._graph = graph
        self._generators = [torch.cuda.default_generators[torch.cuda.current_device()], *generators]
        for generator in () if _states_used_by else generators:
            graph.register_generator_state(generator)

    def __enter__(self) -> None:
        self._before = self._states()

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, RuntimeError) and "generator not in capture mode" in str(error):
            advice = "name it, as in warmup(generators=[generator])"
            raise Error(f"the step uses a generator of its own: {advice}") from error
        if error is None:
            self._advanced = self._states() != self._before

    def are_possible(self) -> bool:
        """Ask once the capture has ended."""
        if _states_used_by:
            return bool(_states_used_by(self._graph))
        return self._advanced or not _STATE_TELLS

    def _states(self) -> list[list[int]]:
        return [generator.get_state().tolist() for generator in self._generators if _STATE_TELLS]
