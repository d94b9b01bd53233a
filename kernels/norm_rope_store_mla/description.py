from kernels.host import shared_arguments as shared
from tools.opgen.description import ANY, Access, Function, Op, Tensor

DETAILS = """\
The bytes depend on the order of operations, which is SGLang's. All is fp32, and folding,
rotating and rsqrt are as in norm_rope_store_index_k.

1. Take fma(x1, x1, x0 * x0) of each adjacent pair. Fold each run of 32 pairs, and then the 8
   results. r = rsqrt(sum / 512 + eps).
2. y = (x * r) * weight.
3. Quantise the first 448 values straight from fp32. Rotate the last 64 in adjacent pairs, and
   round them to bf16.

A NaN is stored as 448, or among the bf16 values as NaN. A row's eighth scale byte is left as it
was, where store_mla_fp8 writes a zero. For a complex table of angles in PyTorch, pass
torch.view_as_real(freqs_cis).
"""

OP = Op(
    "norm_rope_store_mla",
    "Applies RMSNorm and RoPE to tokens, and stores them as KV rows in the dsv4 layout.",
    [
        Tensor("kv", "bf16", "[N, 512]", "RoPE turns the last 64 values, in adjacent pairs"),
        Tensor("kv_cache", ANY, "", access=Access.OUT),
        shared.LOCATIONS,
        Tensor("weight", "bf16", "[512]"),
        shared.EPS,
        Tensor(
            "freqs_cis",
            "fp32",
            "[n, 32, 2]",
            "each angle's cosine and sine",
            access=Access.IN_PLACE,
        ),
        shared.POSITIONS,
        shared.POOL_PAGE_SIZE,
    ],
    number=31,
    details=DETAILS,
    python=[Function("norm_rope_store_mla", "kv kv_cache out_cache_loc")],
)
