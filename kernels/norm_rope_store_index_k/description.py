from kernels.host import shared_arguments as shared
from tools.opgen.description import Access, Choice, Constants, Flag, Function, Op, Tensor

ROPE_PAIRS = Constants(
    "ROPE_PAIRS",
    "The two values that angle i turns.",
    {"adjacent": "2i and 2i + 1", "halves": "i and i + 32, as in GPT-NeoX"},
)

DETAILS = """\
The bytes depend on the order of operations, which is SGLang's. All is fp32. To fold n sums, add
entry i + n/2 to entry i, and repeat until one is left. To rotate (a, b) by a cosine c and a
sine s, take a' = fma(a, c, -(b * s)) and b' = fma(a, s, b * c).

1. Add each 4 adjacent values from left to right, fold the 32 sums, and divide by 128. d is the
   key less that mean.
2. In each 4, add the squares of d from left to right with fma, and fold.
   r = rsqrt(sum / 128 + eps).
3. y = fma(d * r, weight, bias).
4. Rotate the first 64 values. Angle i turns the values 2i and 2i + 1. If `rope_pairs` is
   "halves", it turns i and i + 32, and b' is fma(b, c, a * s).
5. With `hadamard`, replace each (low, high) by (low + high, low - high) at the distances 1, 2,
   ... 64, and multiply by 128^-0.5.
6. Round to bf16, and store as store_index_k does by default, except that a NaN becomes 448.

rsqrt is the GPU's approximation, so a CPU's result may differ in a few bytes.
"""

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
    details=DETAILS,
    python=[Function("norm_rope_store_index_k", "key index_k_with_scale out_cache_loc")],
)
