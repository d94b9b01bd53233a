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

DETAILS = """\
docs/reference/ops.md explains the state and the LRU policy, and numbers the steps of a call. L
is a request's length. The rules below complete that page.

Several queries. L includes the Q drafts, and the slots from H on hold the newest tokens: with
S = max(H, L - Q), a token t >= S is in slot H + t - S, without a tag. A draft t below H is in
slot t. Misses are ordered by query and then by column, and one that several queries share is
copied once.

Blocks. With a `sparse_block_size` of S, `top_k_tokens` is [B, n] and K is n * S, which is also
a manifest's top_k. Column i selects token S * top_k_tokens[b, i / S] + i % S, and gives -1 if
the block is negative or the token is at or past L. Slots, tags and plans are still those of
single tokens, and there is one query. In a short request every column counts, and not only the
first L, since the partial block may come before full ones: the blocks [2, 0, 1] of 128 give all
tokens of a request of 300.

The frequency policy. A slot's entry of `lru_slots` is 256 * count + age. Any contents are
valid, so hisparse_reset serves both policies; but reset a request before it goes back to LRU.
Let lg(v) be (float_as_int(float(v)) >> 20) - 1016, which is about 8 log2(v). Let sel(a, b) be
the number of tokens from a to b that the step selects, with all tokens taken modulo 2^17. In
place of the LRU order:
1. If L is a multiple of 8, every slot does count -= (count + 4) >> 3.
2. A hit sets age to 0 and adds 4 to count. A spare slot adds 1 to age. Both stop at 255.
3. An empty slot has the priority 0, and a spare one with the tag x has
   64 + lg(count + 1) - lg(age) + (3 * lg(1 + sel(x - 12, x + 3)) >> 2) + 4 * sel(x - 2, x - 1).
4. The victims are the spare slots of least priority, with ties in slot order. The m-th miss
   takes the m-th victim in slot order, with an age of 0 and a count of 4.

Unusual input.
- A token outside [0, L), or past the width of `host_cache_locs`, gives -1, changes nothing, and
  counts as invalid.
- A repeated token counts once, at its first column. All its columns get the same row.
- A miss whose host or device row is outside its pool takes its slot, copies nothing, and counts
  as invalid. Its tag, result and plan entry are -1.
- Bad LRU entries, repeated tags, or a state row that a batch names twice make that request's
  result unspecified, but the kernel ends and stays in bounds.
- An invalid token or miss, and an overflow, are faults unless `counters` counts them, which it
  does for long requests. A token of -1 and the end of a partial block are no faults.
- The plan's count is 0 for padding and for short requests.
"""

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
    details=DETAILS,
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
        Flag("always_report", "bad data is raised even though `counters` counts it", bits=64),
    ],
    constants=[COUNTERS],
    python=[LOAD_ROWS, LOAD_DSV4, LOAD_BLOCKS],
)
