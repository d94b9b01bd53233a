"""One function of an engine that jitney stands in for, and when it leaves a call to the engine."""

import logging
import weakref
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import jitney


class Declined(Exception):
    """jitney cannot serve this call exactly, and has written nothing. The message says why."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Declined(otherwise)


@dataclass(frozen=True)
class Expected:
    """Something that a hook relies on in the engine, such as a signature or an op's schema."""

    subject: str  # as in "the signature of f"
    known: Collection[str]  # its texts in the releases that the hook was written for
    read: Callable[[], str]  # raises LookupError or AttributeError if the subject is gone

    def difference(self) -> str | None:
        try:
            return None if self.read() in self.known else f"{self.subject} has changed"
        except (LookupError, AttributeError):
            return f"{self.subject} was not found"


@dataclass
class Hook:
    """Called with the engine's own function and a call's arguments, it runs that or `serve`.

    `serve` declines by raising Declined, or by letting one of the library's ops refuse an argument.
    It must do so before it writes anything. Every other error reaches the engine.

    `applies` picks the calls that the hook is meant for. The others are the engine's by design, and
    are not reported.

    Where the two kernels keep different state, `state` maps a call's arguments to the object that
    holds it. The first call with that object then decides who serves it, for as long as it lives.
    """

    target: str  # the engine's dotted name for the function
    serve: Callable[..., Any]
    expects: Sequence[Expected]
    applies: Callable[..., bool] | None = None
    state: Callable[..., object] | None = None

    log: logging.Logger = field(default=logging.getLogger("jitney"))
    left_because: str | None = None  # why the engine keeps every call
    served: int = 0  # calls from Python, which a graph's replays are not
    declined: Counter[str] = field(default_factory=Counter)  # by cause
    _is_ours: dict[int, bool] = field(default_factory=dict)  # by the state's id

    @property
    def name(self) -> str:
        return self.target.rpartition(".")[2]

    def obstacle(self) -> str | None:
        """Why the installed engine's function must be left alone."""
        return next(filter(None, (expected.difference() for expected in self.expects)), None)

    def __call__(self, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if self.left_because or (self.applies and not self.applies(*args, **kwargs)):
            return original(*args, **kwargs)
        state = self.state(*args, **kwargs) if self.state else None
        is_ours = self._is_ours.get(id(state))
        if is_ours is not False:
            try:
                # Engines pass dummy data, in warm-ups and on idle ranks, and their kernels go on.
                with jitney.ignore_faults():
                    result = self.serve(*args, **kwargs)
            except jitney.NotCachedError as miss:
                raise jitney.NotCachedError(f"{miss}\n{_how_to_prewarm()}") from None
            except (Declined, ValueError, TypeError) as refusal:
                if not isinstance(refusal, Declined) and not hasattr(refusal, "argument"):
                    raise
                if is_ours:
                    raise jitney.Error(
                        f"{self.name}: jitney cannot serve this call ({refusal}), and the engine "
                        "cannot take over the state that jitney's earlier calls have written"
                    ) from refusal
                self._note(refusal)
                self._remember(state, is_ours=False)
            else:
                self.served += 1
                self._remember(state, is_ours=True)
                return result
        return original(*args, **kwargs)

    def _remember(self, state: object, *, is_ours: bool) -> None:
        if state is not None and id(state) not in self._is_ours:
            self._is_ours[id(state)] = is_ours
            weakref.finalize(state, self._is_ours.pop, id(state))

    def _note(self, refusal: Exception) -> None:
        cause = getattr(refusal, "argument", str(refusal))  # an op's message varies with the batch
        if cause not in self.declined:
            self.log.warning("jitney leaves calls of %s to the engine: %s", self.name, refusal)
        self.declined[cause] += 1


def _how_to_prewarm() -> str:
    """Covers the sizes of every kernel that the process has asked for, the missing one too."""
    asked = [kernel.get("params", {}) for kernel in jitney.recording()["kernels"]]
    command = "jitney prewarm --model config.json"
    for name in "hot_buffer_size", "queries", "page_size":
        if values := sorted({params[name] for params in asked if name in params}):
            command += f" --{name.replace('_', '-')} {','.join(map(str, values))}"
    return f"For this server's sizes, run: {command}"
