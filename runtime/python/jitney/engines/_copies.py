"""How many SMs a shared layer's copy takes, beside the engine's own kernels."""


def copy_blocks(queries: int, usual: int = 4) -> int:
    """FlashMLA leaves about four SMs idle, and needs a second wave if a copy takes more.

    A query or two are fastest with all their rows in flight, and their attention leaves half idle.
    """
    return 2 * usual if queries <= 2 else usual
