from kernels.host import shared_arguments as shared
from tools.opgen.description import Access, Function, Integer, Op, Tensor


def optional_output(name: str, shape: str, doc: str) -> Tensor:
    return Tensor(name, "int32", shape, doc, access=Access.OUT, optional=True)


DETAILS = """\
A page is P consecutive tokens of a request, and a block is P consecutive rows of a pool: row
block * P + offset. Both pools are whole blocks of linear rows, and the device pool may have
gaps between its blocks. Row n of the batch is a query of request b = request_ids[n], whose
state is in row req_pool_indices[b]. The number of a request's queries may change between a
graph's replays. Slot s is at offset s % P of the block slot_block_table[b, s / P].

1. A token of a resident page gives its row there, and touches no state.
2. Otherwise, a token without a host block gives -1.
3. The others are hits and misses under hisparse_load's LRU policy, over all the request's
   queries in order. The op copies the misses' rows.

For example, take P = 2, host blocks [4, 7, 0], resident blocks [0, 0, 6], slot blocks [3, 1],
tags [-1, -1, 9, -1] and the order [0, 1, 2, 3]. The selection [5, 1, 2, -1] gives
[13, 2, 6, -1]: token 5 is resident, 1 is host row 9 and a hit, and 2 is host row 14, which
takes slot 0. The tags become [14, -1, 9, -1], and the order [1, 3, 0, 2].

Outputs.
- `strided_locs` is for an attention kernel that reads the pool's memory as flat rows.
- Without an overflow, `valid_counts` is the number of a query's results that are not -1.
- hisparse_copy takes the plan as it is. A request's misses fill its first row, then the next.
  The plan is also this op's workspace: with one, a large batch makes its copies in the order of
  the host's addresses, which is faster.
- In `counters`, the later uses of a miss that queries share are hits, and resident tokens count
  nothing.

Unusual input.
- A row whose request or state row is -1 is padding, which gives -1 and counts of 0. Any other
  outside the tables gives the same, and is a fault.
- If a request selects more than H distinct host rows, the misses that find no slot are
  overflows. None occurs if H >= Q K.
- A request's queries after its first Q get resident rows only. Their tokens on the host are
  overflows.
- The token of a slot whose block is outside the pool is an overflow. A miss that takes such a
  slot leaves -1 in its tag and in the plan.
- A table has no block for a negative token, or for one past its width. A resident or host block
  outside its pool counts as 0. A token other than -1 that has no block is a fault.
- An overflow is a fault unless `overflows` counts it.
- Bad LRU entries, repeated tags, or a state row that two runs of queries use make those results
  unspecified, but the kernel ends and stays in bounds.
"""

OP = Op(
    "hisparse_load_paged",
    "hisparse_load for a cache that is addressed by block tables, and may keep pages on the GPU.",
    [
        Tensor("top_k_tokens", "int32", "[N, K]", "what each query selects"),
        shared.device_rows("[N, K]"),
        Tensor("request_ids", "int32", "[N]", "each query's request, whose queries are adjacent"),
        shared.STATE_ROWS,
        Tensor(
            "device_buffer_tags",
            "int32",
            "[R, >= H]",
            "the host row in each slot, or -1",
            access=Access.IN_OUT,
        ),
        Tensor("lru_slots", "int16", "[R, H]", "the slots, oldest first", access=Access.IN_OUT),
        Tensor("host_block_table", "int32", "[B, pages]", "each page's host block, or 0"),
        Tensor("slot_block_table", "int32", "[B, >= H / P]", "the device blocks of the slots"),
        *shared.POOLS,
        Tensor(
            "resident_block_table",
            "int32",
            "[R, pages]",
            "the device block of each page that is on the GPU, or 0",
            optional=True,
        ),
        Tensor(
            "num_real_queries",
            "int32",
            "[1]",
            "later queries are padding. It is read when the kernel runs",
            access=Access.IN_PLACE,
            optional=True,
        ),
        optional_output("strided_locs", "[N, K]", "the results as block * page_stride + offset"),
        optional_output("valid_counts", "[N]", "each query's tokens that are in either pool"),
        optional_output("miss_src", "[N, >= K]", "the plan: each miss's host row"),
        optional_output("miss_dst", "[N, >= K]", "the plan: each miss's device row"),
        optional_output("miss_count", "[N]", "the plan: the entries in each of its rows"),
        Tensor(
            "counters",
            "int64 uint64",
            "[2]",
            "adds hits and misses",
            access=Access.OUT,
            optional=True,
        ),
        Tensor(
            "overflows",
            "int64",
            "[1]",
            "adds the results that are -1 for want of a slot; may be on the GPU too",
            access=Access.OUT,
            optional=True,
            pinned=True,
        ),
        Integer("item_size_bytes", "of a row"),
        shared.HOT_BUFFER_SIZE,
        Integer("queries", "Q, the most queries of a request", default=1),
        Integer(
            "page_size", "P, the tokens in a page, a power of two", default="what the pools show"
        ),
        Integer("page_stride", "rows from one block to the next in strided_locs", default="P"),
    ],
    number=9,
    details=DETAILS,
    python=[
        Function(
            "load_paged", doc="Makes the selected tokens resident in a cache with block tables."
        )
    ],
)
