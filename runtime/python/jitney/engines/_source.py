"""What a hook expects of an engine's Python source, which is read without being imported."""

import ast
import functools
import hashlib
import importlib.util
import inspect
import textwrap
from collections.abc import Callable
from pathlib import Path

from jitney.engines._hook import Expected


def same_signature(target: str, function: Callable[..., object]) -> Expected:
    """The target's parameters have the names, kinds and defaults of `function`'s."""
    ours = _parameters(textwrap.dedent(inspect.getsource(function)))
    return Expected("its signature", [ours], lambda: _parameters(source_of(target)))


def parameters_are(target: str, parameters: str) -> Expected:
    subject = f"the signature of {_short_name(target)}"
    return Expected(subject, [parameters], lambda: _parameters(source_of(target)))


def same_code(target: str, *digests: str) -> Expected:
    """For a function whose steps a hook repeats or skips, where a signature says too little."""
    return Expected(f"the code of {_short_name(target)}", digests, lambda: digest_of(target))


def _short_name(target: str) -> str:
    return ".".join(target.split(".")[-2:])


def digest_of(target: str) -> str:
    return hashlib.sha256(source_of(target).encode()).hexdigest()[:12]


def source_of(target: str) -> str:
    """The definition of package.module.function, or of package.module.Class.method."""
    package, *names = target.split(".")
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise LookupError(target)
    path = Path(spec.origin).parent
    while names and (path / names[0]).is_dir():
        path /= names.pop(0)
    if not names or not (path := path / f"{names.pop(0)}.py").is_file():
        raise LookupError(target)
    return _definitions(path)[".".join(names)]


@functools.cache
def _definitions(path: Path) -> dict[str, str]:
    text = path.read_text(encoding="utf-8")
    lines = text.split("\n")
    found = {}

    def collect(body: list[ast.stmt], prefix: str) -> None:
        for node in body:
            if isinstance(node, ast.ClassDef):
                collect(node.body, f"{prefix}{node.name}.")
            elif isinstance(node, ast.FunctionDef):
                definition = "\n".join(lines[node.lineno - 1 : node.end_lineno])
                found[prefix + node.name] = definition[node.col_offset :]

    collect(ast.parse(text).body, "")
    return found


def _parameters(definition: str) -> str:
    (function,) = ast.parse(definition).body
    assert isinstance(function, ast.FunctionDef)
    for node in ast.walk(function.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    return ast.unparse(function.args)
