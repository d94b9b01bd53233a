"""Bad data on the GPU, which a kernel skips, and a later call raises."""

from jitney import _hooks, _native


def check_faults() -> None:
    """Raises jitney.Error, once, if a kernel has met bad data, as the next op or step would.

    It is for callers who only replay graphs. It waits for nothing, so it knows only of kernels
    that have run, and it raises nothing during a capture.
    """
    _native.check_faults(_hooks.current_stream(None, None))


class ignore_faults:
    """In this context, the thread's calls raise no fault, and their kernels record none.

    It is for a warm-up with dummy data. Ops that are captured in it stay silent at every replay.
    """

    def __enter__(self) -> None:
        self._before = _native.ignore_faults(True)

    def __exit__(self, *_exception: object) -> None:
        _native.ignore_faults(self._before)
