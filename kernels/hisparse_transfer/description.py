from kernels.host import shared_arguments as shared
from tools.opgen.description import INDEX, Access, Function, Integer, Op, Tensor

DETAILS = """\
Row src_indices[i] goes to row dst_indices[i] in each layer's pool. Indices of [layers, N] give
each layer rows of its own. The default number of SMs fills the link to the host; for a transfer
within the GPU, pass a larger `num_blocks`.
"""

OP = Op(
    "hisparse_transfer",
    "Copies rows in every layer, to the host or from it.",
    [
        Tensor("src_ptrs", "uint64 int64", "[layers]", shared.ADDRESSES),
        Tensor("dst_ptrs", "uint64 int64", "[layers]", "likewise", access=Access.ADDRESSES),
        Tensor("src_indices", INDEX, "[N] or [layers, N]", "the rows; a pair with a -1 is skipped"),
        Tensor("dst_indices", INDEX, "[N] or [layers, N]", "likewise"),
        Integer("item_size_bytes", "of a linear row", default="none, for the dsv4 layout"),
        Integer("src_rows", "rows in each pool; a later one is a fault", default="no limit"),
        Integer("dst_rows", "likewise", default="no limit"),
        shared.LAYOUT,
        shared.NUM_BLOCKS,
    ],
    number=6,
    details=DETAILS,
    added=[shared.strides("src_strides"), shared.strides("dst_strides"), shared.TABLE_PAGE_SIZE],
    python=[
        Function(
            "transfer_cache_dsv4_mla",
            "src_ptrs dst_ptrs src_indices dst_indices block_size",
            own=[shared.ignored("block_size", 1024), shared.NUM_BLOCKS_OR_NONE],
            passes={"layout": '"dsv4" if item_size_bytes is None else "linear"'},
        )
    ],
)
