from kernels.host import shared_arguments as shared
from tools.opgen.description import INDEX, Access, Op, Tensor

OP = Op(
    "hisparse_reset",
    "Sets requests' state rows up, or clears them.",
    [
        shared.STATE_ROWS,
        Tensor("seq_lens", INDEX, "[B]", "admits the requests; none releases them", optional=True),
        Tensor(
            "device_buffer_tokens", "int32", "[R, >= H] or [layers, R, >= H]", access=Access.OUT
        ),
        Tensor("lru_slots", "int16", "[R, H] or [layers, R, H]", access=Access.OUT),
        shared.HOT_BUFFER_SIZE,
    ],
    number=7,
)
