from kernels.host import shared_arguments as shared
from tools.opgen.description import Access, Choice, Constants, Function, Op, Tensor

ROUNDINGS = Constants("ROUNDING", "", {"reciprocal": "x * (1 / scale)", "divide": "x / scale"})
SCALE_FORMATS = Constants(
    "SCALE",
    "",
    shared.SCALE_FORMATS.names | {"mxfp8": "likewise, stored as its exponent byte four times"},
)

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
    added=[*shared.SHARDS, shared.SATURATE_NAN],
    constants=[SCALE_FORMATS],
    python=[
        Function("fused_store_index_k_cache", "key index_k_with_scale out_cache_loc page_size")
    ],
)
