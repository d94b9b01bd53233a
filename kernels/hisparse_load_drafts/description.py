from kernels.host import shared_arguments as shared
from tools.opgen.description import INDEX, Access, Flag, Function, Op, Tensor

OP = Op(
    "hisparse_load_drafts",
    "Makes the selections of a request's draft tokens resident, even if they outnumber its slots.",
    [
        Tensor("top_k_tokens", "int32", "[B, Q, K]", "what each of Q queries selects"),
        shared.device_rows("[B, Q, K]", "; 0 in a padded row"),
        shared.STATE_ROWS,
        Tensor("seq_lens", INDEX, "[B Q]", "each query's length"),
        Tensor(
            "device_buffer_tokens",
            "int32",
            "[R, H + E]",
            "the token in each slot, or -1. The last E slots are the caller's",
            access=Access.IN_OUT,
        ),
        Tensor("device_buffer_locs", "int32", "[R, >= H + E]", "each slot's device row"),
        Tensor(
            "slot_ages",
            "int32",
            "[R, H]",
            "the calls since each slot was used; zeros for a new request",
            access=Access.IN_OUT,
        ),
        Tensor(
            "scratch_locs",
            "int32",
            "[R, >= Q K - H]",
            "device rows for the misses that find no slot",
        ),
        shared.HOST_ROWS,
        *shared.POOLS,
        *shared.plan(optional=False),
        shared.REAL_REQUESTS,
        shared.ITEM_SIZE,
        shared.NUM_LAYERS,
        Flag("skip_io", "make the plan, but copy nothing", bits=64),
    ],
    number=20,
    python=[Function("load_with_drafts")],
)
