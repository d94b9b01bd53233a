"""Tests of the installed package. Those marked `gpu` are skipped without PyTorch and a GPU."""

import functools
import importlib.util
import os
import sys

import pytest

import devices
import jitney
from tool_runner import EMULATED_DRIVER, Tool


@functools.cache
def has_gpu():
    return bool(importlib.util.find_spec("torch")) and __import__("torch").cuda.is_available()


def pytest_addoption(parser):
    parser.addoption(
        "--emulated",
        action="store_true",
        help="make `device` the emulator, whose libcuda.so.1 must be on LD_LIBRARY_PATH",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs PyTorch and a GPU")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("needs PyTorch and a GPU")


@pytest.fixture(autouse=True, scope="session")
def session_cache(tmp_path_factory):
    """Keeps the user's cache out of the tests, and of the processes that they start."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JITNEY_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        jitney.configure()
        yield


@pytest.fixture(autouse=True)
def no_bad_data():
    """A fault fails the test that caused it, and not the next one."""
    yield
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        torch.cuda.synchronize()
    jitney.check_faults()


@pytest.fixture
def empty_cache(tmp_path):
    jitney.configure(cache_dir=tmp_path / "cache")
    yield tmp_path / "cache"
    jitney.configure()


@pytest.fixture
def device(request):
    if request.config.getoption("--emulated"):
        return devices.Emulator()
    if not has_gpu():
        pytest.skip("needs PyTorch and a GPU, or --emulated")
    return devices.Torch()


@pytest.fixture
def graphs(request, monkeypatch):
    """Makes new tensors where executors run: on the GPU, or on the host for the emulator."""
    torch = pytest.importorskip("torch")
    is_emulated = request.config.getoption("--emulated")
    if is_emulated:
        importlib.import_module("graphs.host_graphs").install(monkeypatch)
    elif not has_gpu():
        pytest.skip("needs PyTorch and a GPU, or --emulated")
    with torch.device("cpu" if is_emulated else "cuda"):
        yield


@pytest.fixture
def tool(tmp_path):
    return Tool(tmp_path)


@pytest.fixture
def gpu():
    """The variables that give the tool a GPU: the emulator, on which the tiny model runs."""
    if not EMULATED_DRIVER.exists():
        pytest.skip("needs the emulator that tools/test.sh builds")
    paths = [str(EMULATED_DRIVER.parent), os.environ.get("LD_LIBRARY_PATH")]
    return {"LD_LIBRARY_PATH": ":".join(filter(None, paths))}
