from kernels.host import shared_arguments as shared
from tools.opgen.description import INDEX, Flag, Function, Op, Tensor

DETAILS = """\
Those pools must number their rows as the planning layer's do. An entry with a -1 is skipped.
Any other row outside its pool is a fault, and so is a count past the plan's width.
"""

OP = Op(
    "hisparse_copy",
    "Makes the copies that a load recorded, between another layer's pools.",
    [
        Tensor("miss_src", INDEX, "[B, n]", "each miss's host row"),
        Tensor("miss_dst", "int32", "[B, n]", "each miss's device row"),
        Tensor("miss_count", "int32", "[B]", "each request's misses"),
        shared.REAL_REQUESTS,
        *shared.POOLS,
        *shared.V_POOLS,
        shared.ITEM_SIZE,
        shared.LAYOUT,
        shared.NUM_BLOCKS,
    ],
    number=5,
    details=DETAILS,
    added=[shared.POOL_PAGE_SIZE, shared.NUM_LAYERS],
    python=[
        Function(
            "copy_cache_planned_mla",
            own=[
                shared.ignored("block_size", 1024),
                Flag("is_dsv4_layout", "the pools are in DeepSeek-V4's pages"),
                Flag("skip_io", "do nothing"),
            ],
            no_default="num_real_reqs",
            passes={"layout": '"dsv4" if is_dsv4_layout else "linear"'},
            guard=("skip_io", "return"),
        )
    ],
)
