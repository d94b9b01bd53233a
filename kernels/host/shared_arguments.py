"""The arguments that several ops have."""

from tools.opgen.description import ANY, INDEX, Access, Choice, Constants, Integer, Tensor

SCALE_FORMATS = Constants("SCALE", "", {"fp32": "", "ue8m0": "rounded up to a power of two"})
LAYOUTS = Constants(
    "LAYOUT",
    "How a KV pool holds its rows.",
    {
        "linear": "row i starts at byte i * item_size_bytes",
        "dsv4": "pages of 37,440 bytes: 64 x 576 value bytes, 64 x 8 scale bytes",
    },
)
LAYOUT = Choice("layout", LAYOUTS)
ITEM_SIZE = Integer("item_size_bytes", "of a linear row; the dsv4 layout ignores it")

INDEX_CACHE_SHAPE = "[pages, 132 * page_size]"
INDEX_PAGE_SIZE = Integer("page_size", "tokens in a page, a power of two", default=64)
LOCATIONS = Tensor("out_cache_loc", INDEX, "[N]", "each token's place; one outside is skipped")

STATE_ROWS = Tensor("req_pool_indices", INDEX, "[B]", "each request's row in the [R, ...] tables")
HOT_BUFFER_SIZE = Integer("hot_buffer_size", "H", default="the last size of lru_slots")
REAL_REQUESTS = Tensor(
    "num_real_reqs",
    "int32",
    "[1]",
    "later rows of the batch are padding. It is read when the kernel runs",
    access=Access.IN_PLACE,
    optional=True,
)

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
