"""What the engines' plugins share, on a made-up engine."""

import gc
import importlib
import json
import logging
import os
import subprocess
import sys
from unittest.mock import Mock

import pytest

import jitney
from jitney import engines
from jitney.engines import _plugin, _source
from jitney.engines._hook import Expected, Hook, require


class State:
    pass


def double(x, state=None):
    require(x >= 0, "it is negative")
    return 2 * x


def engines_own(x, state=None):
    return "the engine's"


def python(*arguments, **variables):
    environment = {**os.environ, "JITNEY_ENGINES": "", **variables}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_plugin_that_is_off_imports_nothing_heavy():
    code = """
import sys, jitney.engines
jitney.engines.start_sglang()
print([name for name in sys.modules if name.startswith(("torch", "sglang", "jitney.engines."))])
"""
    result = python("-c", code)
    assert (result.stdout, result.stderr) == ("[]\n", "")


def test_the_switch(monkeypatch):
    monkeypatch.setenv("JITNEY_ENGINES", " SGLang, ")
    assert engines.switched_on() == ["sglang"]
    monkeypatch.setenv("JITNEY_ENGINES", "sglang,1")
    with pytest.raises(ValueError, match=r"JITNEY_ENGINES: expected any of sglang.*, got '1'"):
        engines.switched_on()


def test_a_declined_call_goes_to_the_engine_and_is_reported_once(caplog):
    hook = Hook("engine.double", double, [])
    assert [hook(engines_own, x) for x in (1, -1, -2, 3)] == [2, "the engine's", "the engine's", 6]
    assert (hook.served, hook.declined) == (2, {"it is negative": 2})
    assert caplog.messages == ["jitney leaves calls of double to the engine: it is negative"]


def test_an_argument_that_an_op_refuses_declines_the_call():
    numpy = pytest.importorskip("numpy")
    hook = Hook("engine.store", lambda x: jitney.fused_store_index_k_cache(x, x, x), [])
    assert hook(engines_own, numpy.zeros(3, numpy.int8)) == "the engine's"
    assert list(hook.declined) == ["key"]


@pytest.mark.parametrize("error", [jitney.NotCachedError, jitney.Error, TypeError, ValueError])
def test_no_other_error_is_hidden(error):
    with pytest.raises(error):
        Hook("engine.f", Mock(side_effect=error), [])(engines_own, 1)


def test_a_state_stays_with_whoever_served_it_first():
    hook = Hook("engine.double", double, [], state=lambda x, state: state)
    ours, theirs = State(), State()
    assert [hook(engines_own, 1, ours), hook(engines_own, -1, theirs)] == [2, "the engine's"]
    assert [hook(engines_own, 2, ours), hook(engines_own, 2, theirs)] == [4, "the engine's"]
    with pytest.raises(jitney.Error, match=r"it is negative.*cannot take over the state"):
        hook(engines_own, -1, ours)


def test_a_new_state_at_a_dead_ones_address_is_decided_anew():
    hook = Hook("engine.double", double, [], state=lambda x, state: state)
    for x, expected in [(1, 2), (-1, "the engine's")] * 5:
        assert hook(engines_own, x, State()) == expected
        gc.collect()


def test_a_call_that_a_hook_is_not_meant_for_is_not_reported(caplog):
    hook = Hook("engine.double", double, [], applies=lambda x: x < 5)
    assert [hook(engines_own, x) for x in (1, 9)] == [2, "the engine's"]
    assert (hook.served, hook.declined, caplog.messages) == (1, {}, [])


def test_a_strict_miss_names_the_options_that_prewarm_needs(tmp_path, gpu):
    code = """
import json, jitney
from jitney.engines._hook import Hook
sizes = {"top_k": 2048, "item_size_bytes": 656, "hot_buffer_size": 6144, "queries": 2}
def load():
    native = jitney._native
    native.kernel_wait(native.kernel_create_op("hisparse_load_paged", json.dumps(sizes)))
Hook("engine.load", load, [])(None)
"""
    variables = gpu | {"JITNEY_CACHE_DIR": str(tmp_path / "cache")}
    advice = python("-c", code, JITNEY_STRICT="1", **variables).stderr.splitlines()[-1]
    command = "jitney prewarm --model config.json --hot-buffer-size 6144 --queries 2"
    assert advice == f"For this server's sizes, run: {command}"

    config = {"index_topk": 2048, "kv_lora_rank": 512, "qk_rope_head_dim": 64}
    (tmp_path / "config.json").write_text(json.dumps(config))
    report = jitney.prewarm(
        model=tmp_path, hot_buffer_sizes=6144, queries=2, arch="sm_90", dry_run=True
    )
    assert "hisparse_load_paged<2048, 6144, 656, 2>" in [each["name"] for each in report["kernels"]]


@pytest.fixture
def plugin(monkeypatch, caplog):
    """Its hooks fit, have changed, are gone, or cannot be installed, as their names say."""
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(_plugin, "unsuitable_platform", lambda: None)
    found = {"same": "a", "newer": "b", "idle": "a", "changed": "c", "too": "c", "stuck": "a"}
    hooks = [
        Hook(
            f"engine.{name}", double, [Expected("its schema", ["a", "b"], lambda n=name: found[n])]
        )
        for name in [*found, "gone"]
    ]

    def install(hook):
        if hook.name == "stuck":
            raise ImportError("no\nmodule")

    made = _plugin.Plugin("pytest", ["0.1"], hooks, lambda: made.take_over(), Mock(wraps=install))
    return made


OPENING = f"jitney in pytest {pytest.__version__} (tested: 0.1), process {os.getpid()}, "
LEFT = (
    "changed, too (its schema has changed); stuck (ImportError: no module); "
    "gone (its schema was not found)"
)


def test_one_line_says_what_was_taken_over_once_hisparse_is_on(plugin, caplog):
    plugin.start()
    plugin.start()
    plugin.report()
    installed = [call.args[0].name for call in plugin.install.call_args_list]
    assert (installed, caplog.messages) == (["same", "newer", "idle", "stuck"], [])
    plugin.announce()
    plugin.announce()
    said = f"{OPENING}took over: same, newer, idle. Left alone: {LEFT}."
    assert caplog.record_tuples == [("pytest.jitney", logging.WARNING, said)]


def test_one_line_says_what_the_warm_up_ran(plugin, caplog, empty_cache):
    plugin.start()
    for hook, x in zip(plugin.hooks, [1, -1], strict=False):
        hook(engines_own, x)
    jitney.Kernel('extern "C" __global__ void f() {}', "f", arch="sm_90").wait()
    plugin.report()
    assert caplog.messages[-1] == (
        f"{OPENING}has warmed up. Ran on jitney: same. Left to the engine: newer (1 calls: it is "
        f"negative); {LEFT}. Not called yet: idle. Kernels compiled: 1."
    )
    assert {record.name for record in caplog.records if "jitney" in record.msg} == {"pytest.jitney"}


def test_a_variable_leaves_named_hooks_to_the_engine(plugin, caplog, monkeypatch):
    monkeypatch.setenv("JITNEY_LEAVE_TO_ENGINE", " Same, idle,nweer")
    plugin.start()
    plugin.announce()
    assert [hook(engines_own, 1) for hook in plugin.hooks[:2]] == ["the engine's", 2]
    assert "over: newer. Left alone: same, idle (named in JITNEY_LEAVE_TO_ENGINE);" in caplog.text
    assert "ignoring 'nweer', which is none of same, newer, " in caplog.text


@pytest.mark.parametrize(
    ("definition", "difference"),
    [
        ("def f(x: int, state: object = None) -> int: ...", None),
        ("def f(x, state=None, more=0): ...", "its signature has changed"),
        ("def f(x, state=0): ...", "its signature has changed"),
        ("def f(x, *, state=None): ...", "its signature has changed"),
        ("def f(y, state=None): ...", "its signature has changed"),
        ("def g(x, state=None): ...", "its signature was not found"),
    ],
)
def test_signatures_are_compared_without_importing(tmp_path, monkeypatch, definition, difference):
    (tmp_path / "made_up").mkdir()
    (tmp_path / "made_up/__init__.py").write_text("raise SystemExit")
    (tmp_path / "made_up/ops.py").write_text(f"{definition}\nclass C:\n    {definition}\n")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.invalidate_caches()
    for target in "made_up.ops.f", "made_up.ops.C.f":
        assert _source.same_signature(target, double).difference() == difference
    for target in "made_up.absent.f", "absent.ops.f":
        assert _source.same_signature(target, double).difference() == "its signature was not found"


def test_the_doctor_names_a_bad_switch():
    result = python("-m", "jitney", "doctor", JITNEY_ENGINES="sglnag")
    assert result.returncode == 1
    assert "problem: JITNEY_ENGINES: expected any of" in result.stdout
    assert "No problems" not in result.stdout


def test_the_doctor_says_that_an_engine_is_not_supported(tmp_path):
    pytest.importorskip("torch")
    for name, text in {
        "sglang/__init__.py": "",
        "sglang-9.dist-info/METADATA": "Name: sglang\nVersion: 9\n",
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    path = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}

    off = python("-m", "jitney", "doctor", **path)
    assert off.returncode == 0
    assert "engine   sglang 9: not supported; the plugin is off" in off.stdout
    assert "note: sglang 9 keeps its own load_cache_to_device_buffer_mla" in off.stdout

    on = python("-m", "jitney", "doctor", "--json", JITNEY_ENGINES="sglang", **path)
    report = json.loads(on.stdout)
    (engine,) = (engine for engine in report["engines"] if engine["name"] == "sglang")
    assert (on.returncode, report["problems"][-1]["serious"]) == (1, True)
    assert (engine["switched_on"], engine["supported"], engine["takes_over"]) == (True, False, [])


def test_the_doctor_passes_on_bad_usage():
    result = python("-m", "jitney", "doctor", "--no-such-flag")
    assert (result.returncode, result.stdout) == (2, "")
