from kernels.host import shared_arguments as shared
from tools.opgen.description import INDEX, Access, Function, Integer, Op, Tensor

DETAILS = """\
It takes the lengths and tables that the step's loads took, so it can be the last op of a graph.
With `accepted`, only that many of each request's Q newest tokens are copied. Padding, and a
request shorter than Q, are skipped.

A token whose row is missing from a table, or lies outside its pool, cannot be kept, and sets
`lost` to 1. In pinned memory, the host can read that flag without a copy. Without the flag
it is a fault.
"""

OP = Op(
    "hisparse_backup",
    "Copies each request's newest or accepted tokens from their slots to the host, in all layers.",
    [
        shared.STATE_ROWS,
        Tensor("seq_lens", INDEX, "[B]", "each request's length, as the step's loads got it"),
        shared.SLOT_ROWS,
        shared.HOST_ROWS,
        Tensor("device_ptrs", "uint64 int64", "[layers]", shared.ADDRESSES),
        Tensor("host_ptrs", "uint64 int64", "[layers]", "likewise", access=Access.ADDRESSES),
        shared.strides("device_strides"),
        shared.strides("host_strides"),
        Tensor("accepted", INDEX, "[B]", "how many of the Q newest tokens to keep", optional=True),
        shared.REAL_REQUESTS,
        Tensor(
            "lost",
            "int32",
            "[1]",
            "set to 1 if a token has no row in its pools; may be on the GPU too",
            access=Access.OUT,
            optional=True,
            pinned=True,
        ),
        shared.ITEM_SIZE,
        Integer("hot_buffer_size", "H"),
        Integer("queries", "Q, the tokens that the step added to each request", default=1),
        Integer("device_rows", "rows in each device pool", default="no limit"),
        Integer("host_rows", "rows in each host pool", default="no limit"),
        shared.TABLE_PAGE_SIZE,
        shared.LAYOUT,
        shared.NUM_BLOCKS,
    ],
    number=8,
    details=DETAILS,
    python=[Function("back_up_new_tokens", own=[shared.NUM_BLOCKS_OR_NONE])],
)
