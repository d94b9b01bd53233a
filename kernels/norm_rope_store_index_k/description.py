from kernels.host import shared_arguments as shared
from tools.opgen.description import Access, Choice, Constants, Flag, Function, Op, Tensor

ROPE_PAIRS = Constants(
    "ROPE_PAIRS",
    "The two values that angle i turns.",
    {"adjacent": "2i and 2i + 1", "halves": "i and i + 32, as in GPT-NeoX"},
)

OP = Op(
    "norm_rope_store_index_k",
    "Applies LayerNorm and RoPE to indexer keys, and stores them as FP8 in a paged cache.",
    [
        Tensor("key", "bf16", "[N, 128]", "RoPE turns the first 64 values"),
        Tensor("index_k_with_scale", "uint8", shared.INDEX_CACHE_SHAPE, access=Access.OUT),
        shared.LOCATIONS,
        Tensor("weight", "fp32", "[128]"),
        Tensor("bias", "fp32", "[128]"),
        shared.EPS,
        Tensor(
            "cos_sin_cache", "fp32", "[n, 64]", "32 cosines, then 32 sines", access=Access.IN_PLACE
        ),
        shared.POSITIONS,
        shared.INDEX_PAGE_SIZE,
        Choice("rope_pairs", ROPE_PAIRS),
        Flag("hadamard", "a Hadamard transform follows the RoPE"),
    ],
    number=31,
    python=[Function("norm_rope_store_index_k", "key index_k_with_scale out_cache_loc")],
)
