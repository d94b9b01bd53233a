from kernels.host import shared_arguments as shared
from tools.opgen.description import Access, Choice, Constants, Function, Op, Tensor

ROUNDINGS = Constants("ROUNDING", "", {"reciprocal": "x * (1 / scale)", "divide": "x / scale"})
SCALE_FORMATS = Constants(
    "SCALE",
    "",
    shared.SCALE_FORMATS.names | {"mxfp8": "likewise, stored as its exponent byte four times"},
)

DETAILS = """\
A page of P tokens holds P x 128 bytes of e4m3 and then P fp32 scales. Location x is position
x % P of page x / P. With amax a key's largest absolute value, in fp32 and without fast-math:

    scale = max(amax, 1e-4) / 448
    byte  = e4m3(value * (1 / scale))    rounded to nearest-even, saturating at 448

The scale format ue8m0, which DeepSeek's configs ask for, rounds the scale up to a power of two
and still stores it as fp32. mxfp8 rounds likewise, and stores its exponent, with bias 127, in
each of the four bytes; a manifest covers it with ue8m0. The rounding "divide" makes the byte
e4m3(value / scale).

A NaN is left out of amax, and stored as NaN unless `saturate_nan` is set. A key that is not
finite affects no other. A location of -1 is skipped, and any other outside the cache is a
fault. If one is repeated, its own bytes are unspecified.
"""

OP = Op(
    "store_index_k",
    "Quantises indexer keys to FP8 and stores them, with their scales, in a paged cache.",
    [
        Tensor("key", "bf16 fp16 fp32", "[N, 128]", "or any shape that flattens to it"),
        Tensor("index_k_with_scale", "uint8", shared.INDEX_CACHE_SHAPE, access=Access.OUT),
        shared.LOCATIONS,
        shared.INDEX_PAGE_SIZE,
        Choice("scale_format", SCALE_FORMATS),
        Choice("rounding", ROUNDINGS, "the first gives SGLang's bytes, and the second vLLM's"),
    ],
    number=1,
    details=DETAILS,
    added=[*shared.SHARDS, shared.SATURATE_NAN],
    constants=[SCALE_FORMATS],
    python=[
        Function("fused_store_index_k_cache", "key index_k_with_scale out_cache_loc page_size")
    ],
)
