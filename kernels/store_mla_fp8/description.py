from kernels.host import shared_arguments as shared
from tools.opgen.description import ANY, Access, Choice, Flag, Function, Integer, Op, Tensor

DETAILS = """\
`k_nope` and `k_rope` may be slices of one tensor. The latent is cut into equal tiles, each with
one scale, and a byte is e4m3(value * (1 / scale)). With amax a tile's largest absolute value,
the scale is:

    linear, fp32     amax / 448
    linear, ue8m0    max(amax / 448, 1e-4), rounded up to a power of two, as in FlashMLA
    dsv4             max(amax, 1e-4) / 448, rounded up to a power of two

A linear row is 512 e4m3 values, 4 fp32 scales and 64 bf16 values. With a `k_rope` of [N, 0], it
has zeros for those 64, as in vLLM, or ends after the scales if `item_size_bytes` is 528. A dsv4
row is 448 e4m3 values and 64 bf16 values, with 8 scale bytes stored apart: 7 exponents with
bias 127, and a zero.

With `scale_by_reciprocal`, an fp32 scale can be one float above amax / 448, and 1 / scale is
the GPU's approximate division, so a CPU's result may differ at a rounding tie.

A NaN is left out of amax, and stored as NaN. A tile whose fp32 scale is zero or subnormal
stores zeros. With `saturate_nan`, a NaN is stored as 448 (0x7E), and so is each zero of a tile
whose scale is 0, since 0 times infinity is NaN. A row that is not finite affects no other.

A token's location x, from `out_cache_loc`, goes through these steps:
1. With `location_map`, x becomes location_map[x].
2. With `skip_location_zero`, the token is skipped if x is now 0, where some engines send
   padding.
3. The token is skipped unless x % num_shards is `shard`. Its row is x / num_shards.
A token whose x is or becomes -1 is skipped. Any other x outside the map, or row outside the
pool, is a fault. If a location is repeated, its own bytes are unspecified.
"""

OP = Op(
    "store_mla_fp8",
    "Quantises MLA latents to FP8 and stores them, with their scales and RoPE values, as KV rows.",
    [
        Tensor("k_nope", "bf16", "[N, 512]", "[N, 448] for the dsv4 layout"),
        Tensor("k_rope", "bf16", "[N, 64]", "stored unchanged; [N, 0] gives a linear row zeros"),
        Tensor("kv_cache", ANY, "", "linear rows have item_size_bytes", access=Access.OUT),
        shared.LOCATIONS,
        shared.LAYOUT,
        Choice("scale_format", shared.SCALE_FORMATS, "the dsv4 layout always has powers of two"),
    ],
    number=3,
    details=DETAILS,
    added=[
        shared.POOL_PAGE_SIZE,
        Integer("item_size_bytes", "of a linear row; 528 leaves the RoPE values out", default=656),
        *shared.ROUTING,
        Flag(
            "scale_by_reciprocal",
            "divides as Triton does: an fp32 scale is amax * (1 / 448), and 1 / scale approximate",
            bits=64,
        ),
        shared.SATURATE_NAN,
    ],
    python=[Function("store_mla_fp8", "k_nope k_rope kv_cache out_cache_loc")],
)
