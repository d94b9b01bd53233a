from kernels.host import shared_arguments as shared
from tools.opgen.description import Access, Function, Op, Tensor

DETAILS = """\
Output rows cu_seq_lens[b] to cu_seq_lens[b + 1] - 1 get the keys and scales of sequence b,
whose pages are listed in row b of `block_table`. The tokens of a page outside the cache or the
table give zeros. If the outputs are longer than the sequences, the surplus rows are left alone;
if they are shorter, the surplus tokens are dropped. Zeros and dropped tokens are faults.
"""

OP = Op(
    "gather_index_k",
    "Copies sequences out of the indexer's paged cache into dense rows.",
    [
        Tensor("index_k_with_scale", "uint8", shared.INDEX_CACHE_SHAPE, access=Access.IN_PLACE),
        Tensor("block_table", "int32", "[B, n]", "the pages of each sequence"),
        Tensor("cu_seq_lens", "int32", "[B + 1]", "the cumulative lengths"),
        Tensor("key_out", "uint8 e4m3", "[T, 128]", access=Access.OUT),
        Tensor("scale_out", "fp32 uint8", "[T] or [T, 1]", "as uint8, [T, 4]", access=Access.OUT),
        shared.INDEX_PAGE_SIZE,
    ],
    number=2,
    details=DETAILS,
    python=[
        Function("gather_index_k", "index_k_with_scale block_table cu_seq_lens key_out scale_out")
    ],
)
