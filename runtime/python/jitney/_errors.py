"""The exceptions that jitney adds. Bad input raises ValueError or TypeError."""


class Error(RuntimeError):
    """A failure in the library, such as a CUDA error or a call out of order."""


class UnavailableError(Error):
    """There is no driver, GPU or NVRTC, or the one here is too old."""


class CompileError(Error):
    """A kernel did not compile. The message holds NVRTC's log."""


class NotCachedError(Error):
    """A kernel is not in the cache, and compiling is impossible or forbidden."""


# Tracebacks and pickles then hold the names that users import.
for _exception in Error, UnavailableError, CompileError, NotCachedError:
    _exception.__module__ = "jitney"
