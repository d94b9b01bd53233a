import dataclasses
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy
import pytest

import jitney
from jitney import share_input_buffer


@pytest.fixture(params=["numpy", "torch"])
def xp(request):
    yield pytest.importorskip(request.param)
    jitney.release_input_buffers()


def shared(a, b):
    return numpy.shares_memory(numpy.asarray(a), numpy.asarray(b))


def test_later_tensors_become_views_of_the_first(xp):
    first = xp.arange(6)
    assert share_input_buffer("ids", first) is first
    view = share_input_buffer("ids", xp.arange(10, 16).reshape(2, 3).T)
    assert view.tolist() == [[0, 3], [1, 4], [2, 5]]
    view[2, 1] = 50
    assert first[5] == 50


def test_another_name_size_or_dtype_is_another_buffer(xp):
    first = share_input_buffer("ids", xp.zeros(4))
    others = ("slots", xp.zeros(4)), ("ids", xp.zeros(3)), ("ids", xp.zeros(4, dtype=xp.int32))
    assert all(share_input_buffer(name, tensor) is tensor for name, tensor in others)
    assert shared(share_input_buffer("ids", xp.zeros(4)), first)


def test_each_framework_has_buffers_of_its_own_which_its_subclasses_share(xp):
    class Array(numpy.ndarray):
        pass

    torch = pytest.importorskip("torch")
    array = share_input_buffer("ids", numpy.zeros(4, numpy.float32).view(Array))
    tensor = share_input_buffer("ids", torch.zeros(4))
    assert not shared(array, tensor)
    later = share_input_buffer("ids", xp.zeros(4, dtype=xp.float32))
    assert shared(later, tensor if xp is torch else array)


def test_a_view_that_would_overrun_is_refused(xp):
    share_input_buffer("ids", xp.zeros(4))
    with pytest.raises(ValueError, match=r": ids .*: expected a view"):
        share_input_buffer("ids", xp.zeros(8)[::2])


def test_sharing_can_be_switched_off(xp):
    first = share_input_buffer("ids", xp.zeros(4))
    assert jitney.set_input_buffer_sharing(False) is True
    own = share_input_buffer("ids", xp.zeros(4))
    assert jitney.set_input_buffer_sharing(True) is False
    assert not shared(own, first)


def test_the_pool_keeps_a_buffer_until_it_is_released(xp):
    kept, released = (weakref.ref(share_input_buffer(name, xp.zeros(4))) for name in "ab")
    share_input_buffer("b", xp.zeros(4))
    jitney.release_input_buffers("b")
    assert kept() is not None
    assert released() is None


def test_threads_agree_on_one_buffer(xp):
    with ThreadPoolExecutor(8) as threads:
        views = list(threads.map(lambda _: share_input_buffer("ids", xp.zeros(4)), range(200)))
    assert all(shared(view, views[0]) for view in views)


@dataclasses.dataclass(frozen=True)
class Nested:
    lens: Any


@dataclasses.dataclass
class Buffers(jitney.ForwardInputBuffers):
    ids: Any
    extra: Any


def test_share_buffers_descends_into_dicts_and_dataclasses(xp):
    first, second = (Buffers(xp.zeros(2), {"a": Nested(xp.zeros(2)), "b": None}) for _ in range(2))
    first.share_buffers()
    second.share_buffers()
    assert shared(jitney.share_input_buffer("extra.a.lens", xp.zeros(2)), first.extra["a"].lens)
    assert shared(second.ids, first.ids)
    assert shared(second.extra["a"].lens, first.extra["a"].lens)
    assert not shared(second.ids, second.extra["a"].lens)


def test_another_kind_of_field_is_named_and_nothing_is_shared(xp):
    buffers = Buffers(xp.zeros(2), {"count": 3})
    with pytest.raises(TypeError, match=r"extra\.count: expected a tensor.* got int"):
        buffers.share_buffers()
    assert not shared(jitney.share_input_buffer("ids", xp.zeros(2)), buffers.ids)
