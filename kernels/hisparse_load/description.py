from dataclasses import replace

from kernels.host import shared_arguments as shared
from tools.opgen.description import (
    INDEX,
    Access,
    Choice,
    Constants,
    Flag,
    Function,
    Integer,
    Op,
    Tensor,
)

POLICIES = Constants(
    "POLICY",
    "Which slots hisparse_load's misses take. A state table keeps one policy.",
    {"lru": "the least recently used", "frequency": "by age, uses and selected neighbours"},
)
COUNTERS = Constants(
    "COUNTER",
    "Positions in hisparse_load's `counters`. Padded and short rows count nothing.",
    {
        "hits": "",
        "misses": "that got a slot",
        "overflows": "misses that got none",
        "invalid": "tokens out of range, -1 too, and misses outside a pool",
    },
)


def optional_output(name: str, dtype: str, shape: str, doc: str) -> Tensor:
    return Tensor(name, dtype, shape, doc, access=Access.OUT, optional=True)


IGNORED = [shared.ignored("page_size", 1), shared.ignored("block_size", 256)]
HOT_BUFFER_SIZE = Integer("hot_buffer_size", "H")
LOAD_ROWS = Function(
    "load_cache_to_device_buffer_mla",
    """top_k_tokens device_buffer_tokens host_cache_locs device_buffer_locs host_cache device_buffer
    top_k_device_locs req_pool_indices seq_lens lru_slots item_size_bytes num_top_k hot_buffer_size
    page_size block_size num_real_reqs miss_src miss_dst miss_count skip_io""",
    own=[Integer("num_top_k", "K"), HOT_BUFFER_SIZE, *IGNORED],
    without="layout pool_page_size sparse_block_size",
)
LOAD_DSV4 = Function(
    "load_cache_to_device_buffer_dsv4_mla",
    LOAD_ROWS.positional,
    doc="`load_cache_to_device_buffer_mla` for pools in DeepSeek-V4's pages.",
    own=LOAD_ROWS.own,
    without="host_cache_v device_buffer_v sparse_block_size",
    passes={"layout": '"dsv4"'},
)
LOAD_BLOCKS = Function(
    "load_blocks_to_device_buffer_mha",
    """top_k_blocks device_buffer_tokens host_cache_locs device_buffer_locs host_cache_k
    host_cache_v device_buffer_k device_buffer_v top_k_device_locs req_pool_indices seq_lens
    lru_slots item_size_bytes hot_buffer_size sparse_block_size page_size block_size num_real_reqs
    skip_io""",
    doc="`load_cache_to_device_buffer_mla` for selected blocks of tokens, with separate K and V.",
    own=[
        Tensor("top_k_blocks", "int32", "[B, n]", "the blocks that each request selects"),
        shared.device_rows("[B, >= n * sparse_block_size]"),
        *(replace(pool, name=f"{pool.name}_{part}") for pool in shared.POOLS for part in "kv"),
        Integer("sparse_block_size", "the tokens in a block"),
        HOT_BUFFER_SIZE,
        *IGNORED,
    ],
    without="miss_src miss_dst miss_count num_top_k layout pool_page_size num_layers policy",
    passes={
        "top_k_tokens": "top_k_blocks",
        "host_cache": "host_cache_k",
        "device_buffer": "device_buffer_k",
    },
    guard=(
        "not sparse_block_size",
        'raise ValueError(f"sparse_block_size: expected at least 1, got {sparse_block_size}")',
    ),
)

OP = Op(
    "hisparse_load",
    "Makes the selected tokens resident in each request's buffer, and says where they are.",
    [
        Tensor("top_k_tokens", "int32", "[B, K] or [B, Q, K]", "what each of Q queries selects"),
        shared.device_rows("of the same shape"),
        shared.STATE_ROWS,
        Tensor("seq_lens", INDEX, "[B]", "each request's length"),
        Tensor(
            "device_buffer_tokens",
            "int32",
            "[R, >= H]",
            "the token in each slot, or -1",
            access=Access.IN_OUT,
        ),
        shared.SLOT_ROWS,
        Tensor("lru_slots", "int16", "[R, H]", "the policy's state", access=Access.IN_OUT),
        shared.HOST_ROWS,
        *shared.POOLS,
        shared.REAL_REQUESTS,
        *shared.V_POOLS,
        *shared.plan(optional=True),
        optional_output(
            "counters", "int64", "[4]", "adds hits, misses, overflows, invalid entries"
        ),
        shared.ITEM_SIZE,
        Integer("num_top_k", "K", default="the last size of top_k_tokens"),
        shared.HOT_BUFFER_SIZE,
        shared.LAYOUT,
        Flag("skip_io", "resolve, but copy nothing"),
    ],
    number=4,
    added=[
        shared.POOL_PAGE_SIZE,
        shared.NUM_LAYERS,
        optional_output(
            "workspace", "uint8", "[>= 16 B Q K]", "lets a large batch order its copies by address"
        ),
        Choice("policy", POLICIES, bits=64),
        Integer(
            "sparse_block_size",
            "top_k_tokens holds blocks of this many tokens; outputs have a column for each token",
            default="single tokens",
        ),
    ],
    constants=[COUNTERS],
    python=[LOAD_ROWS, LOAD_DSV4, LOAD_BLOCKS],
)
