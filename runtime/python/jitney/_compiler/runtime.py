"""Settings, prewarming and the cache. One runtime serves the whole process."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from jitney import _native
from jitney._convert import from_json, optional_path, several, to_json
from jitney._types import Json, Path


def configure(
    *,
    cache_dir: Path | None = None,
    cache_layers: Path | Iterable[Path] = (),
    max_cache_bytes: int | None = None,
    strict: bool | None = None,
    record: Path | None = None,
    nvrtc: Path | None = None,
    toolkit_include: Path | Iterable[Path] = (),
    compile_threads: int | None = None,
    lock_timeout_ms: int | None = None,
) -> None:
    """Replaces the process's runtime. Kernels and graphs that exist stay valid.

    A setting that is left out takes its JITNEY_* environment variable, and then its default.

    Args:
        cache_dir: the writable cache, or "none" to write nothing to disk.
        cache_layers: read-only caches that are searched after it.
        max_cache_bytes: the size at which the oldest entries are pruned.
        strict: whether a kernel that is not cached raises NotCachedError instead of compiling.
        record: a manifest, to which each kernel is added on its first use.
        nvrtc: the path of libnvrtc.so or of its folder, or "none".
        toolkit_include: the folders of CUDA's headers, or "none".
        compile_threads: how many kernels may compile at once.
        lock_timeout_ms: how long to wait for another process that compiles the same kernel.
    """
    _native.configure(
        optional_path(cache_dir),
        _search_path(cache_layers),
        optional_path(nvrtc),
        _search_path(toolkit_include),
        optional_path(record),
        max_cache_bytes,
        lock_timeout_ms,
        compile_threads,
        strict,
    )


def _search_path(folders: Path | Iterable[Path]) -> str:
    return ":".join(map(os.fsdecode, several(folders)))


def prewarm(
    manifests: Path | Iterable[Path] = (),
    *,
    model: Path | None = None,
    kernels: Iterable[Mapping[str, Any]] = (),
    arch: str | Iterable[str] = (),
    hot_buffer_sizes: int | Iterable[int] = (),
    page_sizes: int | Iterable[int] = (),
    queries: int | Iterable[int] = (),
    jobs: int | None = None,
    dry_run: bool = False,
    progress: Callable[[int, int, Json], object] | None = None,
) -> Json:
    """Fills the disk cache, as `jitney prewarm` does. With `arch` it needs no GPU.

    Returns the counts "compiled", "cached", "failed" and "missing", and a "kernels" list. Bad input
    raises before any work. A kernel that does not compile is counted as failed, with its log.

    Args:
        manifests: manifest files.
        model: a config.json or its folder, for all the kernels that the model needs.
        kernels: items as in a manifest, such as {"op": "stage"}.
        arch: targets such as "sm_90"; by default the GPUs present.
        hot_buffer_sizes: the sizes of the device buffer to cover for `model`.
        page_sizes: the page sizes to cover for `model`.
        queries: the numbers of queries in a request to cover for `model`.
        jobs: how many kernels may compile at once.
        dry_run: only report what is cached and what is missing.
        progress: gets (done, total, kernel) after each kernel. An exception stops the work.
    """
    request = {
        "manifests": several(manifests),
        "model": model,
        "kernels": list(kernels),
        "arch": ";".join(map(str, several(arch))) or None,
        "hot_buffer_sizes": several(hot_buffer_sizes),
        "page_sizes": several(page_sizes),
        "queries": several(queries),
        "jobs": jobs,
        "dry_run": bool(dry_run),
    }

    def report(done: int, total: int, kernel: str) -> None:
        if progress is not None:
            progress(done, total, from_json(kernel))

    given = {key: value for key, value in request.items() if value not in (None, [])}
    return from_json(_native.prewarm(to_json(given), report))


def statistics() -> Json:
    """The counts "compiled", "cached" and "failed" since `configure`, and each kernel's time."""
    return from_json(_native.statistics())


def recording() -> Json:
    """A manifest of the kernels used so far. `prewarm(kernels=manifest["kernels"])` replays it."""
    return from_json(_native.recording())


def diagnose() -> Json:
    """The driver, GPUs, NVRTC and cache folders in use, and "problems" with their remedies."""
    return from_json(_native.diagnose())


def list_ops() -> Any:
    """The built-in ops, with the parameters that a manifest may give them."""
    return json.loads(_native.list_ops())


def read_model(path: Path) -> Json:
    """The sizes of a model with sparse attention, from its config.json, params.json or folder."""
    return from_json(_native.read_model(os.fsdecode(path)))


def _cache_command(command: str, argument: str | None = None) -> Json:
    return from_json(_native.cache_command(command, argument))


def cache_entries() -> Json:
    """What the disk cache holds, as `jitney cache ls --json` prints it."""
    return _cache_command("ls")


def cache_stats() -> Json:
    """The disk cache's folder, size and number of entries."""
    return _cache_command("stats")


def cache_verify() -> Json:
    """Checks every entry of the disk cache against its checksum."""
    return _cache_command("verify")


def cache_prune(max_size: int | str | None = None) -> Json:
    """Removes the least recently used entries, down to a size such as "2G" or else the cap."""
    return _cache_command("prune", None if max_size is None else str(max_size))


def cache_export(path: Path, *, manifests: Path | Iterable[Path] | None = None) -> Json:
    """Writes the disk cache to one bundle file, or only the manifests' kernels and choices."""
    if manifests is None:
        return _cache_command("export", os.fsdecode(path))
    paths = [os.fsdecode(manifest) for manifest in several(manifests)]
    return from_json(_native.cache_export_only(os.fsdecode(path), paths))


def cache_import(path: Path) -> Json:
    """Adds a bundle's entries to the disk cache. A cubin is code: trust the bundle's source."""
    return _cache_command("import", os.fsdecode(path))
