"""An engine's hooks as a whole: which of them fit the installed engine, and starting those."""

import importlib.metadata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from jitney._hooks import logger
from jitney.engines._hook import Hook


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


@dataclass
class Plugin:
    engine: str  # the name of its distribution
    tested_version: str
    hooks: Sequence[Hook]
    install: Callable[[Hook], None]  # puts a hook in its target's place, or raises
    started: bool = False

    def obstacles(self) -> dict[str, str]:
        """The hooks that do not fit the installed engine, by name, each with its reason."""
        platform = unsuitable_platform()
        return {hook.name: why for hook in self.hooks if (why := platform or hook.obstacle())}

    def start(self) -> None:
        """Installs the hooks that fit, and says so. Engines may call it more than once."""
        if self.started:
            return
        self.started = True
        left = self.obstacles()
        for hook in self.hooks:
            if hook.name not in left:
                try:
                    self.install(hook)
                except Exception as error:
                    left[hook.name] = " ".join(f"{type(error).__name__}: {error}".split())
        # A warning, since engines load their plugins before they set up logging.
        logger().warning("%s", self._summary(left))

    def _summary(self, left: Mapping[str, str]) -> str:
        version = installed_version(self.engine) or "of unknown version"
        untested = "" if version == self.tested_version else f" (tested: {self.tested_version})"
        taken = ", ".join(hook.name for hook in self.hooks if hook.name not in left)
        return (
            f"jitney in {self.engine} {version}{untested} took over: {taken or 'nothing'}. "
            f"Left alone: {with_reasons(left) or 'nothing'}."
        )
