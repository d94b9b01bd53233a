from kernels.host import shared_arguments as shared
from tools.opgen.description import INDEX, Access, Flag, Function, Op, Tensor

DETAILS = """\
H is the width of `slot_ages`, and the E extra slots are what `device_buffer_tokens` has beyond
that. A new request starts with ages of 0, and either token t in slot t < H or tags of -1. No
two of the first H slots may bear the same tag. The op never writes an extra slot: put each
draft in one before the call, with its tag, and copy accepted tokens to the host after it. Until
a request first misses, the op changes none of its tags, so an accepted token t < H can go in
slot t.

The first rule that applies gives a column its result:
1. A token outside [0, its query's length) gives -1.
2. A token among its query's last E that is the tag of an extra slot gives the first such slot's
   row.
3. A token that is the tag of a slot below H gives that slot's row. The slot is a hit, and the
   others are spare.
4. A token whose host row is outside the pool gives -1.
5. Any other token is a miss. It is copied once, and all its columns get the same row.

Misses are numbered by their first columns, query after query. A hit's age becomes 0. A spare's
grows by 1, up to 30, and an empty slot's is 31. The victims are the oldest spares, with ties in
slot order, one for each miss. Miss m takes the m-th victim in slot order, with age 0. When the
spares run out, the other misses take the scratch rows in order, and miss again in the next
call. Every result holds its token's bytes until then. Equal calls on equal state give equal
results.

For example, H = 4, the tags are [0, 1, 2, 3, 29, 30, 31, 32], and slot s has row 10 + s. Three
queries of lengths 31, 32 and 33 select [1, 7], [7, 31] and [32, 9]. They get [11, 10], [10, 16]
and [17, 12], and the first four tags become [7, 1, 9, 3].

The plan's tensors are required, because from 8 requests on, and on GPUs before sm_90, a second
launch makes the copies from them. Calls on one stream can share them, and a shared layer can
replay them with hisparse_copy.

A padded row, or one whose state row is outside the tables, gives 0 in every column and a count
of 0. A slot whose row is outside the device pool holds no token and takes none. A miss whose
scratch row is outside it gives -1, and has -1 on both sides of its plan entry. A result
of -1 is a fault, except for a token of -1 and in the columns past a query's length.
"""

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
    details=DETAILS,
    python=[Function("load_with_drafts")],
)
