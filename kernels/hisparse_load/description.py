from kernels.host import shared_arguments as shared
from tools.opgen.description import INDEX, Access, Choice, Constants, Flag, Integer, Op, Tensor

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


OP = Op(
    "hisparse_load",
    "Makes the selected tokens resident in each request's buffer, and says where they are.",
    [
        Tensor("top_k_tokens", "int32", "[B, K] or [B, Q, K]", "what each of Q queries selects"),
        Tensor(
            "top_k_device_locs",
            "int32",
            "of the same shape",
            "each token's device row, or -1",
            access=Access.OUT,
        ),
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
        optional_output("miss_src", "int64", "[B, >= Q K]", "the plan: each miss's host row"),
        optional_output("miss_dst", "int32", "[B, >= Q K]", "the plan: each miss's device row"),
        optional_output("miss_count", "int32", "[B]", "the plan: each request's misses"),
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
)
