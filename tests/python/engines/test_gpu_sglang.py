"""SGLang's pools on a GPU, with the plugin and without, where tools/engine_check does not reach."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import jitney
import sglang_rig
from sglang_rig.scenarios import DECODING, STORES, TAKEN_OVER, model_of

pytestmark = [pytest.mark.gpu, sglang_rig.needs_sglang]


@pytest.fixture(scope="module")
def runs(request, tmp_path_factory):
    """Each scenario's two runs, side by side, as SGLang spends most of the time in nvcc.

    The plugin's are strict, with only what `prewarm --model` gives that scenario's model.
    """

    def stock(name):
        return sglang_rig.run([name], "cuda")[name]

    def hooked(name, cache):
        settings = {"JITNEY_ENGINES": "sglang", "JITNEY_STRICT": "1", "JITNEY_CACHE_DIR": cache}
        return sglang_rig.run([name], "cuda", **settings)[name]

    def prewarmed(config):
        folder = tmp_path_factory.mktemp("model")
        (folder / "config.json").write_text(config)
        jitney.configure(cache_dir=folder / "cache")
        assert jitney.prewarm(model=folder, queries=[1, 4])["failed"] == 0
        jitney.configure()
        return str(folder / "cache")

    selected = [item for item in request.session.items if item.path == request.path]
    names = [item.callspec.params["name"] for item in selected]
    configs = {name: json.dumps(model_of(name)) for name in names}
    with ThreadPoolExecutor(2 * len(configs)) as pool:
        theirs = {name: pool.submit(stock, name) for name in configs}
        caches = {config: prewarmed(config) for config in set(configs.values())}
        yield {
            name: (theirs[name], pool.submit(hooked, name, caches[config]))
            for name, config in configs.items()
        }


@pytest.mark.parametrize("name", [*DECODING, *STORES])
def test_jitney_serves_every_call_and_gives_sglangs_results(runs, name):
    stock, hooked = (run.result() for run in runs[name])
    assert (stock["served"], stock["kernels"]) == ([], [])
    assert (set(hooked["served"]), hooked["declined"]) == (TAKEN_OVER[name], [])
    assert hooked["kernels"]
    assert hooked["results"] == stock["results"]
    if name in DECODING:
        assert hooked["results"]["rows_checked"] > 400_000
        assert hooked["results"]["rows_wrong"] == hooked["results"]["rows_leaked"] == 0
