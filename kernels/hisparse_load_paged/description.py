from kernels.host import shared_arguments as shared
from tools.opgen.description import Access, Function, Integer, Op, Tensor


def optional_output(name: str, shape: str, doc: str) -> Tensor:
    return Tensor(name, "int32", shape, doc, access=Access.OUT, optional=True)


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
        Integer("page_size", "P, the tokens in a page, a power of two", default=64),
        Integer("page_stride", "rows from one block to the next in strided_locs", default="P"),
    ],
    number=9,
    python=[
        Function(
            "load_paged", doc="Makes the selected tokens resident in a cache with block tables."
        )
    ],
)
