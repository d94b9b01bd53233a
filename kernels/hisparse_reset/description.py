from kernels.host import shared_arguments as shared
from tools.opgen.description import INDEX, Access, Function, Op, Tensor

DETAILS = """\
The LRU order becomes 0 ... H - 1. A request that is admitted with at most H tokens, not
counting drafts, gets the tags 0 ... H - 1, so its state is already right when it grows long. A
longer one, and a released one, gets tags of -1. With a first axis of layers in both tables, one
call serves all layers.
"""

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
    details=DETAILS,
    python=[
        Function(
            "admit_requests",
            "req_pool_indices seq_lens device_buffer_tokens lru_slots",
            doc="Sets up the state rows of new requests.\n\n"
            "A request of at most H tokens holds token t in slot t. A longer one starts with none.",
            own=[Tensor("seq_lens", INDEX, "[B]", "each request's length")],
            guard=("seq_lens is None", 'raise TypeError("seq_lens: expected a tensor, got None")'),
        ),
        Function(
            "release_requests",
            "req_pool_indices device_buffer_tokens lru_slots",
            doc="Clears the state rows of finished requests.",
            without="seq_lens",
        ),
    ],
)
