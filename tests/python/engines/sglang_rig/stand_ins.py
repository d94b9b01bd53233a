"""Lets SGLang's KV cache be imported from its wheel alone, without the server's dependencies."""

import importlib.abc
import importlib.machinery
import sys
import types
from unittest.mock import MagicMock

import torch._dynamo  # noqa: F401  (it looks for optional packages, and must not find stand-ins)

PACKAGES = [
    "meteorjson",
    "pybase64",
    "pydantic",
    "sgl_kernel",
    "tqdm",
    "transformers",
    "zmq",
    "sglang.lang",
    "sglang.srt.configs",
    "sglang.srt.hf_transformers",
    "sglang.srt.layers.quantization",
    "sglang.srt.connector",
    "sglang.srt.managers.req",
    "sglang.srt.multimodal",
]
REAL = "sglang.srt.configs.unlimited_ocr_v2"  # which holds some of the server's arguments


class Module(types.ModuleType):
    """Has every name: a class if it looks like one, since it may be a base, and else a mock."""

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        is_class = name[0].isupper() and not name.isupper()
        setattr(self, name, type(name, (), {}) if is_class else MagicMock(name=name))
        return getattr(self, name)


class Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name, path, target=None):
        if name == REAL or not any(f"{name}.".startswith(f"{each}.") for each in PACKAGES):
            return None
        spec = importlib.machinery.ModuleSpec(name, self, is_package=True)
        if REAL.startswith(name):
            spec.submodule_search_locations = [f"{path[0]}/{name.rpartition('.')[2]}"]
        return spec

    def create_module(self, spec):
        return Module(spec.name)

    def exec_module(self, module):
        pass


def transfer_kv_per_layer(*, src_k, dst_k, src_v, dst_v, src_indices, dst_indices, item_size):
    """The one function of sgl_kernel that these paths call: MiniMax-M3's back-up."""
    for source, destination in (src_k, dst_k), (src_v, dst_v):
        rows = source[src_indices.to(source.device)]
        destination[dst_indices.to(destination.device)] = rows.to(destination.device)


def install():
    sys.meta_path.insert(0, Importer())
    from sglang.srt.mem_cache.pool_host import mha

    mha.transfer_kv_per_layer = transfer_kv_per_layer
