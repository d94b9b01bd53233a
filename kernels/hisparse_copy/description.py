from kernels.host import shared_arguments as shared
from tools.opgen.description import INDEX, Op, Tensor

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
    added=[shared.POOL_PAGE_SIZE, shared.NUM_LAYERS],
)
