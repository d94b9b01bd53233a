"""Faults that a control plants in jitney's ops, and that the comparison of outputs must notice."""

from typing import Any

import jitney


def plant(fault: str | None) -> None:
    copy = jitney.copy_cache_planned_mla

    def copy_all_but_one_row(**arguments: Any) -> None:
        arguments["miss_dst"][:1, :1].fill_(-1)
        copy(**arguments)

    def do_nothing(*_: object, **__: object) -> None:
        pass

    if fault:
        op, faulty = {
            "copy": ("copy_cache_planned_mla", copy_all_but_one_row),
            "back-up": ("transfer_cache_dsv4_mla", do_nothing),
            "invalidation": ("invalidate_host_blocks", do_nothing),
        }[fault]
        setattr(jitney, op, faulty)
