"""One run of an engine, in a process of its own, with a folder for its files."""

import contextlib
import dataclasses
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TextIO

from tools.engine_check.models import TOP_K, config_of

ROOT = Path(__file__).parents[2]
MOST_NEW_TOKENS = 2048

Result = dict[str, Any]


@dataclass(frozen=True)
class Run:
    engine: str
    job: Literal["outputs", "steps"]
    side: Literal["resident", "stock", "jitney"]
    folder: Path
    model: str
    layers: int
    context: int
    batch: int
    rows: Literal["fp8", "bf16"] = "fp8"
    drafts: int = 0
    fault: str | None = None  # of faults.py, in a control
    without: tuple[str, ...] = ()
    profile: int | None = None  # the batch size

    @classmethod
    def read(cls, folder: str) -> "Run":
        return cls(**json.loads(Path(folder, "run.json").read_text()) | {"folder": Path(folder)})

    @property
    def longest(self) -> int:
        return self.context + MOST_NEW_TOKENS

    @property
    def slots(self) -> int:
        """Of a request: vLLM's default, and for SGLang its size without drafts."""
        return (2 + self.drafts * (self.engine == "vllm")) * TOP_K

    @property
    def load_hook(self) -> str:
        if self.engine == "vllm":
            return "hisparse_resolve_residency"
        return f"load_cache_to_device_buffer_{'spec_' if self.drafts else ''}mla"

    @property
    def batch_sizes(self) -> list[int]:
        return sorted({self.batch, min(self.batch, 16), 1}, reverse=True)

    def save(self, result: Result) -> None:
        (self.folder / "result.json").write_text(json.dumps(result))

    def wait_to_be_alone(self) -> None:
        """Engines start side by side, and are timed in turn."""
        (self.folder / "ready").touch()
        while not (self.folder / "alone").exists():
            time.sleep(0.05)


class Process:
    """Starts a run. With the plugin, it may use only what `prewarm --model` gives that model."""

    def __init__(self, run: Run) -> None:
        self.run = run
        shutil.rmtree(run.folder, ignore_errors=True)
        run.folder.mkdir(parents=True)
        (run.folder / "config.json").write_text(json.dumps(config_of(run.model, run.layers)))
        (run.folder / "run.json").write_text(json.dumps(dataclasses.asdict(run), default=str))
        with (run.folder / "log.txt").open("w") as log:
            plugin = _prewarmed_plugin(run, log) if run.side == "jitney" else {"JITNEY_ENGINES": ""}
            self._process = subprocess.Popen(
                [sys.executable, "-m", f"{__package__}.{run.engine}_run", run.folder],
                cwd=ROOT,
                env=os.environ | plugin,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        """An engine has processes of its own, which must not outlive it."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def wait_until_ready(self) -> None:
        while self._process.poll() is None and not (self.run.folder / "ready").exists():
            time.sleep(0.05)

    def result(self) -> Result | None:
        """None if the engine failed, once the end of its log has been shown."""
        (self.run.folder / "alone").touch()
        self._process.wait()
        saved = self.run.folder / "result.json"
        if saved.exists():
            return dict(json.loads(saved.read_text()))
        ending = (self.run.folder / "log.txt").read_text(errors="replace").splitlines()[-25:]
        print(f"The run {self.run.folder.name} failed:", *ending, sep="\n    ", flush=True)
        return None


def _prewarmed_plugin(run: Run, log: TextIO) -> dict[str, str]:
    """The variables that switch the plugin on. If prewarming fails, so does the run."""
    cache = str(run.folder.parent / "kernels" / f"{run.slots}-slots-{run.drafts}-drafts")
    sizes = ["--hot-buffer-size", str(run.slots), "--queries", f"1,{1 + run.drafts}"]
    command = ["prewarm", "--model", str(run.folder), "--cache-dir", cache, *sizes]
    subprocess.run([sys.executable, "-m", "jitney", *command], stdout=log, stderr=log)
    return {"JITNEY_ENGINES": run.engine, "JITNEY_STRICT": "1", "JITNEY_CACHE_DIR": cache}
