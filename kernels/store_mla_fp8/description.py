from kernels.host import shared_arguments as shared
from tools.opgen.description import ANY, Access, Choice, Flag, Function, Integer, Op, Tensor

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
