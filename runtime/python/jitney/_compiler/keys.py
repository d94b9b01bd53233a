"""The names by which a graph of torch.compile's, which cannot hold an object, knows a kernel.

A graph may be saved, and run by another process. So a key says how its owner was made: its first
line stands for the arguments of a Kernel or a KernelFamily, and each further line is a family's
values or a sibling's entry.
"""

import ast
import itertools
from collections.abc import Iterator
from typing import Any
from weakref import WeakValueDictionary

BY_KEY: WeakValueDictionary[str, Any] = WeakValueDictionary()

# Equal arguments make another kernel on another current GPU, or after a file has changed.
_repeats: dict[str, Iterator[int]] = {}


def new_key(entry: str | None, arguments: object, cubin: bytes | None = None) -> str:
    import hashlib  # which loads OpenSSL, too slow for `import jitney`

    digest = hashlib.sha256(cubin or b"")
    digest.update(ascii(arguments).encode())
    content = digest.hexdigest()[:32]
    return f"{entry!a} {content} {next(_repeats.setdefault(content, itertools.count()))}"


def key_within(key: str, step: str | tuple[int | str, ...]) -> str:
    return f"{key}\n{step!a}"


def owner_of(key: str) -> Any:
    if (owner := BY_KEY.get(key)) is not None:
        return owner
    outer, _, last = key.rpartition("\n")
    if not outer:
        raise LookupError(
            f"the graph launches a kernel that this process does not have ({key}): make its Kernel"
            " or KernelFamily first, with the same arguments as when it was traced, and keep it"
        )
    step = ast.literal_eval(last)
    return owner_of(outer).sibling(step) if isinstance(step, str) else owner_of(outer)(*step)
