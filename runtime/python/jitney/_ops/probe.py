"""Asks, before an engine relies on an op, whether its kernel can be loaded."""

from jitney import _hooks, _native
from jitney._convert import to_json

_usable_stores: dict[str, bool] = {}


def can_use_nsa_fused_store(key_dtype: object, indices_dtype: object, page_size: int) -> bool:
    """Loads the kernel of `fused_store_index_k_cache`, and remembers whether that worked.

    It never raises: a failure is logged as a warning.
    """
    request = f"{key_dtype}, {indices_dtype}, {page_size}"
    if request not in _usable_stores:
        try:
            _load_store(key_dtype, indices_dtype, page_size)
        except Exception as error:
            _hooks.logger().warning("cannot use the fused store for %s: %s", request, error)
            _usable_stores[request] = False
        else:
            _usable_stores[request] = True
    return _usable_stores[request]


def _load_store(key_dtype: object, indices_dtype: object, page_size: int) -> None:
    params = {"dtype": key_dtype, "index_dtype": indices_dtype, "page_size": page_size}
    _native.kernel_wait(_native.kernel_create_op("store_index_k", to_json(params)))
