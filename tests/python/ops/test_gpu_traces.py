"""The policies on recorded selections."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu


def test_the_frequency_policy_misses_a_tenth_less_than_lru(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3] / "tools" / "python_bench")
    import traces

    selections = traces.read_traces(traces.TRACES)
    lru, frequency = (traces.miss_rate(selections, policy) for policy in ("lru", "frequency"))
    assert lru == pytest.approx(0.0909, abs=1e-4)
    assert frequency < 0.9 * lru
