"""Nested values: PyTorch's trees, and the subclasses and objects that those take for leaves."""

import collections
import contextlib
import copy
import dataclasses
import types
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, TypeAlias

from torch.utils import _pytree as pytree

from jitney._convert import refusal

Path: TypeAlias = tuple[Any, ...]  # the keys, indices and attributes that lead to a part
Build: TypeAlias = Callable[[Iterator[Any]], Any]

_WRAPPERS = collections.UserDict, collections.UserList  # whose items are in the attribute `data`


def name_of(path: Path) -> str:
    return ".".join(map(str, path))


def is_array(_: Path, value: object) -> bool:
    return hasattr(type(value), "__dlpack__")


def flatten(
    value: Any, is_leaf: Callable[[Path, Any], bool], root: Path = ()
) -> tuple[dict[Path, Any], Build]:
    """Returns the leaves, and a function that builds a like value around others, in their order.

    That function holds no leaf. A part with no leaf in it is not copied, but stays the same object.
    """
    leaves = leaves_of(value, is_leaf, root)
    branches = {path[:depth] for path in leaves for depth in range(len(path))}
    return leaves, _builder(value, root, set(leaves), branches)


def _builder(value: Any, path: Path, leaves: set[Path], branches: set[Path]) -> Build:
    if path not in branches:
        return next if path in leaves else lambda _: value
    join = _joiner(value)
    builds = [
        _builder(part, (*path, key), leaves, branches) for key, part in parts_of(value).items()
    ]
    return lambda others: join([build(others) for build in builds])


def leaves_of(value: Any, is_leaf: Callable[[Path, Any], bool], root: Path = ()) -> dict[Path, Any]:
    return _leaves(value, is_leaf, root, {})


def _leaves(
    value: Any, is_leaf: Callable[[Path, Any], bool], path: Path, leafless: dict[int, Any]
) -> dict[Path, Any]:
    """A value counts as leafless while it is looked into, which ends any cycle."""
    if is_leaf(path, value):
        return {path: value}
    leaves: dict[Path, Any] = {}
    if id(value) not in leafless:
        leafless[id(value)] = value  # held, so that nothing else gets its id
        for key, part in parts_of(value).items():
            leaves |= _leaves(part, is_leaf, (*path, key), leafless)
    if leaves:
        del leafless[id(value)]
    return leaves


def pick(value: Any, leaves: Collection[Path], path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The parts of `value` at these paths. None stands for a part that is left out."""
    if path in leaves:
        yield path, value
    elif value is not None:
        parts = dict(value) if not path and isinstance(value, Mapping) else parts_of(value)
        if not parts and not is_container(value):
            raise _misplaced(value, path, leaves)
        for key, part in parts.items():
            yield from pick(part, leaves, (*path, key))


def _misplaced(value: Any, path: Path, leaves: Collection[Path]) -> Exception:
    for depth in range(1, len(path) + 1):
        if not any(leaf[:depth] == path[:depth] for leaf in leaves):
            known = ", ".join(map(name_of, leaves))
            return refusal(
                name_of(path[:depth]), f"expected no such input, as there are only: {known}"
            )
    below = ", ".join(name_of(leaf) for leaf in leaves if leaf[: len(path)] == path)
    problem = f"expected a value that holds {below}, got {type(value).__name__}"
    return refusal(name_of(path) or "inputs", problem, TypeError)


def is_container(value: object) -> bool:
    kinds = Mapping, list, tuple, collections.UserList
    return isinstance(value, kinds) or type(value) in pytree.SUPPORTED_NODES


def parts_of(value: Any) -> dict[Any, Any]:
    """Its items and attributes. Arrays, modules and functions, models among them, have none."""
    if type(value) in (dict, list, tuple):
        return _items(value)
    is_code = callable(value) and not dataclasses.is_dataclass(type(value))
    if is_code or isinstance(value, types.ModuleType) or is_array((), value):
        return {}
    # Not tree_flatten(), which holds the value until the next garbage collection.
    if node := _node_of(value):
        return dict(enumerate(node.flatten_fn(value)[0]))
    return _attributes(value) | _items(value)


def _node_of(value: Any) -> pytree.NodeDef | None:
    """A dict's keys make better names than the positions that PyTorch gives."""
    return None if isinstance(value, dict) else pytree.SUPPORTED_NODES.get(type(value))


def _items(value: Any) -> dict[Any, Any]:
    if isinstance(value, _WRAPPERS):
        return _items(value.data)
    if isinstance(value, dict | types.MappingProxyType):
        return dict(value.items())
    return dict(enumerate(value)) if isinstance(value, list | tuple) else {}


def _attributes(value: Any) -> dict[str, Any]:
    found = dict(getattr(value, "__dict__", {}))
    if isinstance(value, _WRAPPERS):
        del found["data"]
    for kind in type(value).__mro__:
        for name, slot in vars(kind).items() if "__slots__" in vars(kind) else ():
            if isinstance(slot, types.MemberDescriptorType):
                with contextlib.suppress(AttributeError):  # an empty slot
                    found[name] = slot.__get__(value)
    return found


def _joiner(value: Any) -> Callable[[list[Any]], Any]:
    """Makes a value like this one from other parts."""
    kind, keys = type(value), list(parts_of(value))
    if kind in (dict, types.MappingProxyType):
        return lambda parts: kind(dict(zip(keys, parts, strict=True)))
    if node := _node_of(value):
        _, context = node.flatten_fn(value)
        return lambda parts: node.unflatten_fn(parts, context)
    items, attributes = list(_items(value)), list(_attributes(value))
    join_data = _joiner(value.data) if isinstance(value, _WRAPPERS) else None

    def filled(model: Any, parts: list[Any]) -> Any:
        named = dict(zip(keys, parts, strict=True))
        if isinstance(model, tuple):
            new: Any = tuple.__new__(kind, map(named.get, items))
        elif (new := _bare(kind)) is not None:  # its own way to copy would trip over the shell
            if join_data:
                object.__setattr__(new, "data", join_data([named[key] for key in items]))
        else:
            new = copy.copy(model)
            for key in items:
                new[key] = named[key]
        for name in attributes:
            object.__setattr__(new, name, named[name])  # which frozen dataclasses allow too
        return new

    shell = filled(value, [_BLANK] * len(keys))
    return lambda parts: filled(shell, parts)


def _bare(kind: type) -> Any:
    """An instance with no attributes, or None if a base that is written in C keeps more."""
    try:
        return object.__new__(kind)
    except TypeError:
        return None


_BLANK = object()  # not None, which some dataclasses take for a field to drop
