import pytest

import devices
import jitney


@pytest.fixture
def make_cache(device, monkeypatch):
    pytest.importorskip("torch")
    from kv_cache.engine import LINEAR

    if isinstance(device, devices.Emulator):
        from kv_cache.emulation import emulate

        emulate(monkeypatch, "store_index_k")

    def make(config=LINEAR, **options):
        return jitney.SparseKVCache(config, **{"max_requests": 5, "max_length": 150, **options})

    return make
