from kernels.host import shared_arguments as shared
from tools.opgen.description import Access, Function, Integer, Op, Tensor

DETAILS = """\
In each of the given requests, a tag t becomes -1 if stale_blocks[t / P] is not 0. A state row
of -1 is skipped, and a block past the end of `stale_blocks` is not stale.
"""

OP = Op(
    "hisparse_invalidate",
    "Empties the slots of a paged load that hold rows of stale host blocks, in all layers.",
    [
        Tensor(
            "tag_ptrs",
            "uint64 int64",
            "[layers]",
            "where the GPU finds each layer's device_buffer_tags, a dense int32 [R, H]",
            access=Access.ADDRESSES,
        ),
        shared.STATE_ROWS,
        Tensor("stale_blocks", "uint8", "[host blocks]", "not 0 for a block whose bytes change"),
        Integer("state_rows", "R"),
        Integer("hot_buffer_size", "H"),
        Integer("page_size", "P, the rows in a block"),
    ],
    number=10,
    details=DETAILS,
    python=[Function("invalidate_host_blocks")],
)
