"""Every program that worked with a released API still does. Compatible additions pass."""

import inspect
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

import jitney

HERE = Path(__file__).parent
LISTING = runpy.run_path(str(HERE / "frozen_api.pyi"))
NAMES = [name for name in LISTING if not name.startswith("_")]
SCHEMAS = (HERE / "frozen_torch_ops.txt").read_text().splitlines()

# To make the objects on which the listed attributes must exist.
ARGUMENTS = {
    "SparsityScheduler": [64],
    "DecodeGraphRunner": [None, None, 8],
    "StaticAttentionMetadata": [None] * 4,
}

ALSO_BY_POSITION = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD


def signature_breaks(old_function, new_function):
    old, new = (inspect.signature(f).parameters for f in (old_function, new_function))
    for position, (name, was) in enumerate(old.items()):
        now = new.get(name)
        if now is None:
            yield f"{name} is gone"
        elif was.default is not was.empty and repr(now.default) != repr(was.default):
            yield f"{name} has another default"
        elif now.kind is not was.kind and (was.kind, now.kind) != ALSO_BY_POSITION:
            yield f"{name} is passed in another way"
        elif was.kind is not was.KEYWORD_ONLY and list(new).index(name) != position:
            yield f"{name} has moved"
    for name, now in new.items():
        is_variadic = now.kind in (now.VAR_POSITIONAL, now.VAR_KEYWORD)
        if name not in old and now.default is now.empty and not is_variadic:
            yield f"{name} is new and required"


def class_breaks(old, new, package):
    for base in old.__mro__[1:]:
        if not issubclass(new, getattr(package, base.__name__, base)):
            yield f"it is no longer a {base.__name__}"
    for name, method in inspect.getmembers(old, inspect.isfunction):
        if hasattr(new, name):
            yield from (f"{name}: {why}" for why in signature_breaks(method, getattr(new, name)))
        else:
            yield f"{name} is gone"
    if attributes := inspect.get_annotations(old):
        instance = new(*ARGUMENTS.get(old.__name__, []))
        yield from (f"{name} is gone" for name in attributes if not hasattr(instance, name))


def breaks(old, package):
    new = getattr(package, old.__name__, None)
    if new is None:
        return ["it is gone"]
    if not inspect.isclass(old):
        return list(signature_breaks(old, new))
    return list(class_breaks(old, new, package)) if inspect.isclass(new) else ["it is no class"]


def schema_is_kept(old, new):
    parse = pytest.importorskip("torch")._C.parse_schema
    return parse(new).is_backward_compatible_with(parse(old))


@pytest.mark.parametrize("name", NAMES)
def test_a_released_name(name):
    assert name in jitney.__all__
    assert breaks(LISTING[name], jitney) == []


def test_the_version():
    assert isinstance(jitney.__version__, str)


@pytest.mark.parametrize("schema", SCHEMAS, ids=lambda schema: schema.split("(")[0])
def test_a_released_custom_op(schema):
    torch = pytest.importorskip("torch")
    import jitney.torch  # noqa: F401

    op = getattr(torch.ops.jitney, schema.split("(")[0].removeprefix("jitney::"))
    assert schema_is_kept(schema, str(op.default._schema))


SAMPLE = """
class Thing(RuntimeError):
    size: int
    def __init__(self): self.size = 1
    def run(self, a, b=1, *, c=2): ...
"""


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("b=1, *, c=2", "b=1, d=0, *, e=0, c=2, **more", []),
        ("a, b=1, *, c", "a=0, b=1, c", []),
        ("(RuntimeError)", "(NotImplementedError)", []),
        ("Thing", "Other", ["it is gone"]),
        ("(RuntimeError)", "(Exception)", ["it is no longer a RuntimeError"]),
        ("self.size", "self.length", ["size is gone"]),
        ("run", "walk", ["run is gone"]),
        (", *, c=2", "", ["run: c is gone"]),
        ("b=1", "b=True", ["run: b has another default"]),
        ("b=1", "b", ["run: b has another default"]),
        ("b=1, *", "*, b=1", ["run: b is passed in another way"]),
        ("a, b=1", "a, /, b=1", [f"run: {n} is passed in another way" for n in ("self", "a")]),
        ("b=1", "d=0, b=1", ["run: b has moved"]),
        ("c=2", "c=2, d", ["run: d is new and required"]),
    ],
)
def test_the_check_tells_a_break_from_an_addition(before, after, expected):
    old, new = {}, {}
    assert before in SAMPLE
    exec(SAMPLE, old)
    exec(SAMPLE.replace(before, after), new)
    assert breaks(old["Thing"], SimpleNamespace(**new)) == expected


@pytest.mark.parametrize(
    ("parameters", "is_kept"),
    [
        ("Tensor x, Tensor(a!) y, Tensor? z=None", True),
        ("Tensor x, Tensor(a!) y, Tensor? z", False),
        ("Tensor x, Tensor y", False),
        ("Tensor(b!) x, Tensor(a!) y", False),
        ("Tensor w, Tensor(a!) y", False),
        ("Tensor x", False),
    ],
)
def test_the_check_of_schemas_does_too(parameters, is_kept):
    old = "a::f(Tensor x, Tensor(a!) y) -> ()"
    assert schema_is_kept(old, f"a::f({parameters}) -> ()") is is_kept
