"""public_api.txt lists the public names, so that a change to one shows in review."""

import inspect
from pathlib import Path

import pytest

import jitney
from jitney._ops.table import ARGUMENTS

torch = pytest.importorskip("torch")

from jitney._kv_cache.step import Step  # noqa: E402

PROTOCOLS = "__init__", "__call__", "__enter__", "__exit__", "__bytes__"


def instances():
    """Those whose attributes are listed too."""
    return [
        jitney.Executor(None, {}, max_batch=1),
        jitney.SparsityScheduler(64),
        jitney.DecodeGraphRunner(None, None, 8),
        family := jitney.KernelFamily("//", "f<{T}>", arch="sm_90"),
        jitney.TunedFamily(family, {"T": "int"}, lambda kernel, x: None, outputs="x"),
    ]


def signature_of(function):
    untyped = [
        p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()
    ]
    return inspect.Signature(untyped)


def lines_for(name, value):
    if inspect.isfunction(value):
        return [f"{name}{signature_of(value)}"]
    if not inspect.isclass(value):
        return [name]
    if issubclass(value, Exception):
        return [f"{name}({value.__base__.__name__})"]
    return [
        f"{name}.{member}{signature_of(method)}"
        for member, method in inspect.getmembers(value, inspect.isfunction)
        if not member.startswith("_") or (member in PROTOCOLS and value is not Step)
    ]


def listing():
    public = {name: getattr(jitney, name) for name in ["__version__", *jitney.__all__]}
    for name, value in (public | {"SparseKVCache.step()": Step}).items():
        yield from lines_for(name, value)
    for instance in instances():
        yield from (f"{type(instance).__name__}.{a}" for a in vars(instance) if a[0] != "_")
    yield from (f"torch.ops.jitney.{name}({schema})" for name, schema in ARGUMENTS.items())


def test_the_package_matches_its_listing():
    listed = Path(__file__).with_name("public_api.txt").read_text().splitlines()
    assert sorted(listing()) == listed
