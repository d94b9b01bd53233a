"""An engine's hooks as a whole: which of them are taken over, and what the operator is told."""

import functools
import importlib.metadata
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jitney
from jitney.engines._hook import Hook

LEAVE = "JITNEY_LEAVE_TO_ENGINE"


def installed_version(distribution: str) -> str | None:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return None


def unsuitable_platform() -> str | None:
    import torch

    return None if torch.version.cuda else "this PyTorch is not built for CUDA"


def with_reasons(left: Mapping[str, str]) -> str:
    """As in "f, g (one reason); h (another)"."""
    names: dict[str, list[str]] = {}
    for name, reason in left.items():
        names.setdefault(reason, []).append(name)
    return "; ".join(f"{', '.join(names[reason])} ({reason})" for reason in names)


def then(action: Callable[[], None]) -> Callable[..., Any]:
    """A wrapper, in a hook's form, that takes the action once the engine's function has run."""

    def call(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        action()
        return result

    return call


@dataclass
class Plugin:
    engine: str  # the name of its distribution
    tested_versions: Sequence[str]
    hooks: Sequence[Hook]
    attach: Callable[[], None]  # has the engine call take_over(), announce() and report() in time
    install: Callable[[Hook], None]  # puts a hook in its target's place, or raises

    _started: bool = False
    _announced: bool = False

    @functools.cached_property
    def log(self) -> logging.Logger:
        """Below the engine's own logger, so that it has that one's handlers, level and format."""
        return logging.getLogger(f"{self.engine}.jitney")

    def obstacles(self) -> dict[str, str]:
        """The hooks that do not fit the installed engine, by name, each with its reason."""
        platform = unsuitable_platform()
        return {hook.name: why for hook in self.hooks if (why := platform or hook.obstacle())}

    def left_on_request(self) -> dict[str, str]:
        """Likewise, for the hooks that the operator leaves to the engine."""
        names = os.environ.get(LEAVE, "").lower().replace(",", " ").split()
        known = [hook.name for hook in self.hooks]
        # SGLang would answer an exception by serving without any hook, and vLLM by stopping.
        for name in set(names) - set(known):
            self.log.warning("%s: ignoring %r, which is none of %s", LEAVE, name, ", ".join(known))
        return {name: f"named in {LEAVE}" for name in names if name in known}

    def start(self) -> None:
        """Engines may call it more than once."""
        if not self._started:
            self._started = True
            self.attach()

    def take_over(self) -> None:
        """Installs the hooks that fit."""
        left = self.obstacles() | self.left_on_request()
        for hook in self.hooks:
            hook.log, hook.left_because = self.log, left.get(hook.name)
            if not hook.left_because:
                try:
                    self.install(hook)
                except Exception as error:
                    hook.left_because = " ".join(f"{type(error).__name__}: {error}".split())

    def announce(self) -> None:
        """Says what was taken over, once HiSparse is known to be on."""
        if not self._announced:
            self._announced = True
            taken = _names(hook for hook in self.hooks if not hook.left_because)
            left = {hook.name: hook.left_because for hook in self.hooks if hook.left_because}
            self._say(f"took over: {taken}. Left alone: {with_reasons(left) or 'nothing'}.")

    def report(self) -> None:
        """Says what the warm-up really ran. SGLang's stores may have run without HiSparse."""
        if not self._announced and not any(hook.served for hook in self.hooks):
            return
        left = {hook.name: why for hook in self.hooks if (why := _why_left(hook))}
        idle = (hook for hook in self.hooks if not hook.served and hook.name not in left)
        self._say(
            f"has warmed up. Ran on jitney: {_names(hook for hook in self.hooks if hook.served)}. "
            f"Left to the engine: {with_reasons(left) or 'nothing'}. "
            f"Not called yet: {_names(idle)}. Kernels compiled: {jitney.statistics()['compiled']}."
        )

    def _say(self, news: str) -> None:
        version = installed_version(self.engine) or "of unknown version"
        if version not in self.tested_versions:
            version += f" (tested: {', '.join(self.tested_versions)})"
        is_partial = any(hook.left_because for hook in self.hooks)
        level = logging.WARNING if is_partial else logging.INFO
        self.log.log(
            level, "jitney in %s %s, process %d, %s", self.engine, version, os.getpid(), news
        )


def _names(hooks: Iterable[Hook]) -> str:
    return ", ".join(hook.name for hook in hooks) or "nothing"


def _why_left(hook: Hook) -> str | None:
    if not hook.declined:
        return hook.left_because
    return f"{hook.declined.total()} calls: {', '.join(hook.declined)}"
