"""The arguments that several ops have."""

from dataclasses import replace

from tools.opgen.description import (
    ANY,
    INDEX,
    Access,
    Argument,
    Choice,
    Constants,
    Flag,
    Integer,
    Real,
    Tensor,
)

SCALE_FORMATS = Constants("SCALE", "", {"fp32": "", "ue8m0": "rounded up to a power of two"})
LAYOUTS = Constants(
    "LAYOUT",
    "How a KV pool holds its rows.",
    {
        "linear": "each row is item_size_bytes adjacent bytes",
        "dsv4": "pages of P x 576 value bytes, P x 8 scale bytes, and padding",
    },
)
LAYOUT = Choice("layout", LAYOUTS)
ITEM_SIZE = Integer("item_size_bytes", "of a linear row; the dsv4 layout ignores it")
POOL_PAGE_SIZE = Integer(
    "pool_page_size", "P, a power of two, in the dsv4 layout", default="what the shape shows"
)
NUM_LAYERS = Integer(
    "num_layers", "the pools' first axis counts this many layers", default="no such axis"
)
# Four SMs fill the link, and a kernel that holds more SMs stalls its neighbours.
NUM_BLOCKS = Integer("num_blocks", "the most SMs to take", default=4, bits=32)
NUM_BLOCKS_OR_NONE = replace(NUM_BLOCKS, default=str(NUM_BLOCKS.default))

# Pools that are given by address.
ADDRESSES = (
    "where the GPU finds each pool, aligned to 16 bytes. For a pinned pool, that is what "
    "cuMemHostGetDevicePointer() gives"
)
TABLE_PAGE_SIZE = Integer(
    "pool_page_size", "rows in a page, a power of two", default="1, or 64 in the dsv4 layout"
)


def strides(name: str) -> Tensor:
    doc = "each pool's page stride and row stride in bytes; without it, the pools are dense"
    return Tensor(name, "int64", "[layers, 2]", doc, optional=True)


INDEX_CACHE_SHAPE = "[pages, 132 * page_size]"
INDEX_PAGE_SIZE = Integer("page_size", "tokens in a page, a power of two", default=64)
LOCATIONS = Tensor("out_cache_loc", INDEX, "[N]", "each token's place; -1 is skipped")
SHARDS = [
    Integer("num_shards", "pools that share the locations; x is row x / num_shards", default=1),
    Integer("shard", "this pool's number; it takes x if x % num_shards equals it", default=0),
]
ROUTING: list[Argument] = [
    Tensor(
        "location_map",
        INDEX,
        "[n]",
        "location x stands for its entry x",
        access=Access.IN_PLACE,
        optional=True,
    ),
    *SHARDS,
    Flag("skip_location_zero", "location 0, once mapped, marks padding and is skipped", bits=64),
]
SATURATE_NAN = Flag("saturate_nan", "a NaN is stored as 448", bits=64)
POSITIONS = Tensor("positions", INDEX, "[N]", "each token's row of angles; -1 is skipped")
EPS = Real("eps", "added to the norm's mean square; positive")

STATE_ROWS = Tensor("req_pool_indices", INDEX, "[B]", "each request's row in the [R, ...] tables")
SLOT_ROWS = Tensor("device_buffer_locs", "int32", "[R, >= H + Q]", "each slot's device row")
HOST_ROWS = Tensor("host_cache_locs", "int64", "[R, max length]", "each token's host row")
HOT_BUFFER_SIZE = Integer("hot_buffer_size", "H", default="the last size of lru_slots")
REAL_REQUESTS = Tensor(
    "num_real_reqs",
    "int32",
    "[1]",
    "later rows of the batch are padding. It is read when the kernel runs",
    access=Access.IN_PLACE,
    optional=True,
)


def device_rows(shape: str, note: str = "") -> Tensor:
    doc = f"each token's device row, or -1{note}"
    return Tensor("top_k_device_locs", "int32", shape, doc, access=Access.OUT)


def plan(optional: bool) -> list[Tensor]:
    return [
        Tensor(name, dtype, shape, f"the plan: {doc}", access=Access.OUT, optional=optional)
        for name, dtype, shape, doc in [
            ("miss_src", "int64", "[B, >= Q K]", "each miss's host row"),
            ("miss_dst", "int32", "[B, >= Q K]", "each miss's device row"),
            ("miss_count", "int32", "[B]", "each request's misses"),
        ]
    ]


def ignored(name: str, default: int) -> Integer:
    return Integer(name, "for SGLang's callers; it never changes a result", default=default)


POOLS = [
    Tensor("host_cache", ANY, "", "all rows", access=Access.IN_PLACE, pinned=True),
    Tensor("device_buffer", ANY, "", "receives the rows that miss", access=Access.OUT),
]
V_POOLS = [
    Tensor(
        "host_cache_v",
        ANY,
        "",
        "a second pool with the same rows, for models with separate K and V",
        access=Access.IN_PLACE,
        optional=True,
        pinned=True,
    ),
    Tensor("device_buffer_v", ANY, "", "goes with host_cache_v", access=Access.OUT, optional=True),
]
