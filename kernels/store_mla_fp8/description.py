from kernels.host import shared_arguments as shared
from tools.opgen.description import ANY, Access, Choice, Op, Tensor

OP = Op(
    "store_mla_fp8",
    "Quantises MLA latents to FP8 and stores them, with their scales and RoPE values, as KV rows.",
    [
        Tensor("k_nope", "bf16", "[N, 512]", "[N, 448] for the dsv4 layout"),
        Tensor("k_rope", "bf16", "[N, 64]", "stored unchanged"),
        Tensor("kv_cache", ANY, "", "linear rows have 656 bytes", access=Access.OUT),
        shared.LOCATIONS,
        shared.LAYOUT,
        Choice("scale_format", shared.SCALE_FORMATS, "the dsv4 layout always has powers of two"),
    ],
    number=3,
    added=[shared.POOL_PAGE_SIZE],
)
