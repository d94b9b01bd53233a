"""Faults that a control plants in jitney's ops, and that the comparison of outputs must notice."""

from typing import Any

import jitney


def plant(fault: str | None) -> None:
    copy, store = jitney.copy_cache_planned_mla, jitney.store_mla_fp8

    def copy_all_but_one_row(**arguments: Any) -> None:
        arguments["miss_dst"][:1, :1].fill_(-1)
        copy(**arguments)

    def store_with_exact_scales(*tensors: Any, **options: Any) -> None:
        options["scale_by_reciprocal"] = False
        store(*tensors, **options)

    def do_nothing(*_: object, **__: object) -> None:
        pass

    if fault:
        op, faulty = {
            "copy": ("copy_cache_planned_mla", copy_all_but_one_row),
            "rounding": ("store_mla_fp8", store_with_exact_scales),
            "back-up": ("transfer_cache_dsv4_mla", do_nothing),
            "invalidation": ("invalidate_host_blocks", do_nothing),
        }[fault]
        setattr(jitney, op, faulty)
