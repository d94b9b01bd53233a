"""Users' own kernels, as far as they go without running. An empty grid still checks a launch."""

import ctypes
import signal

import numpy
import pytest

import jitney

FILL = "template <class T, int N, bool B> __global__ void fill(T* x) { *x = B ? N : 0; }"

TYPES = """
struct Line { int slope; double offset; };
__constant__ Line line;
__global__ void numbers(float, short, unsigned long, Line) {}
__global__ void pointers(const float*, int*) {}
extern "C" __global__ void plain(float, long) {}
"""

LINE = numpy.dtype([("slope", "i4"), ("offset", "f8")], align=True)
NOTHING = {"grid": 0, "block": 1}


class Line(ctypes.Structure):
    _fields_ = (("slope", ctypes.c_int), ("offset", ctypes.c_double))


@pytest.fixture
def fills():
    return jitney.KernelFamily(FILL, "fill<{T}, {N}, {B}>", arch="sm_90")


def test_a_family_finds_a_kernel_by_position_or_by_name(fills):
    assert fills.parameters == ("T", "N", "B")
    kernel = fills("int", 3, True)
    assert kernel is fills(B=True, N=numpy.int8(3), T="int") is fills("int", 3, B=True)
    assert kernel is not fills("int", 4, True)
    assert kernel.info()["name"] == "fill<int, 3, true>"


@pytest.mark.parametrize(
    ("values", "named", "error", "message"),
    [
        (("int", 1), {}, TypeError, r"one value for each of \('T', 'N', 'B'\)"),
        (("int", 1), {"N": 1}, TypeError, "one value for each"),
        (("int", 1), {"b": True}, TypeError, "one value for each"),
        (("int", 1.0, True), {}, TypeError, "N: expected an integer, a bool, a name or a dtype"),
        (("int", 2**63, True), {}, ValueError, "N: expected at most"),
        (("int\0>", 1, True), {}, ValueError, "T: .* null"),
        (("int", "f()", True), {}, ValueError, "N: expected an integer, or a name"),
    ],
)
def test_a_family_refuses_other_values(fills, values, named, error, message):
    with pytest.raises(error, match=message):
        fills(*values, **named)


def test_a_cubin_is_taken_as_bytes_or_from_a_file(fills, tmp_path):
    cubin = fills("int", 3, True).cubin()
    (tmp_path / "fill.cubin").write_bytes(cubin)
    for given in (cubin, bytearray(cubin), tmp_path / "fill.cubin"):
        assert jitney.Kernel(cubin=given, entry="fill<int,3,true>").cubin() == cubin
    for given in (b"", cubin[:1000]):
        with pytest.raises(ValueError, match="cubin: expected"):
            jitney.Kernel(cubin=given, entry="fill<int,3,true>")


def test_ctrl_c_interrupts_a_wait(empty_cache):
    kernel = jitney.Kernel("#include <cuda_fp8.h>\n__global__ void f() {}", "f", arch="sm_90")

    def wait_until_interrupted():
        signal.setitimer(signal.ITIMER_REAL, 0.005)
        kernel.wait()

    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            wait_until_interrupted()
    finally:
        signal.signal(signal.SIGALRM, earlier)
    assert not kernel.done()
    assert kernel.wait().done()


@pytest.mark.usefixtures("device")
def test_an_arch_with_no_device_takes_the_current_gpu(fills):
    arch = jitney.Kernel(TYPES, "plain").info()["arch"]
    kernel = jitney.Kernel(TYPES, "plain", arch=arch)
    assert "device" not in kernel.info()
    kernel.launch(1.0, 1, **NOTHING)
    assert kernel.info()["device"] == 0


@pytest.mark.usefixtures("device")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((3, 2.0, 2**64 - 1, Line()), None),
        ((numpy.int64(3), ctypes.c_long(2), numpy.float16(1), numpy.zeros((), LINE)), None),
        ((b"four", True, 0, numpy.zeros(1, LINE)[0]), None),
        ((1e39, 0, 0, Line()), "float32 holds"),
        ((0, 32768, 0, Line()), "int16 holds, as numbers takes, got 32768"),
        ((0, numpy.float32(0.5), 0, Line()), "int16 holds, as numbers takes, got 0.5"),
        ((0, 0, -1, Line()), "uint64 holds"),
        ((0, 0, 2**64, Line()), "argument 2: expected an integer of 8 bytes"),
        ((0, 0, 0, numpy.zeros(1, "i4,f8")), "the 16 bytes that numbers takes, got 12"),
    ],
)
def test_a_launch_takes_the_numbers_that_fit(arguments, message):
    kernel = jitney.Kernel(TYPES, "numbers")
    if message is None:
        kernel.launch(*arguments, **NOTHING)
    else:
        with pytest.raises(ValueError, match=message):
            kernel.launch(*arguments, **NOTHING)


def test_a_tensor_of_another_type_is_refused(device):
    floats, bf16, ints = (device.put(numpy.zeros(4, dtype)) for dtype in ("f4", "u2", "i4"))
    words = "expected a pointer to float32, as pointers takes, got a pointer to bfloat16"
    kernel = jitney.Kernel(TYPES, "pointers")
    kernel.launch(floats, ints, **NOTHING)
    with pytest.raises(ValueError, match=words):
        kernel.launch(bf16, ints, **NOTHING)


@pytest.mark.usefixtures("device")
def test_a_number_for_an_unknown_type_must_state_its_own():
    compiled = jitney.Kernel(TYPES, "plain")
    compiled.launch(3, 2.0, **NOTHING)
    with pytest.raises(ValueError, match="int64 holds, as plain takes"):
        compiled.launch(3, 2.5, **NOTHING)

    given = jitney.Kernel(cubin=compiled.cubin(), entry="plain")
    given.launch(numpy.float32(3), ctypes.c_long(2), **NOTHING)
    given.launch(b"four", numpy.float64(2), **NOTHING)
    for number in (3, 3.0, True):
        with pytest.raises(TypeError, match=r"argument 0: .* numpy\.float32\(3\)"):
            given.launch(number, numpy.int64(2), **NOTHING)


@pytest.mark.parametrize("truth", [True, False])
def test_numpys_bools_are_bools(fills, truth):
    value = numpy.bool_(truth)
    assert fills("int", 3, value) is fills("int", 3, truth)
    code = f"#if FLAG != {truth:d}\n#error\n#endif\n__global__ void f() {{}}"
    for flag in (value, numpy.array(truth)):
        assert jitney.Kernel(code, "f", defines={"FLAG": flag}, arch="sm_90").cubin()


@pytest.mark.usefixtures("device")
def test_variables_are_written_and_read_through_any_sibling():
    kernel = jitney.Kernel(TYPES, "numbers", siblings="plain")
    kernel.write("line", Line(2, 0.5))
    assert numpy.frombuffer(kernel.sibling("plain").read("line"), LINE).item() == (2, 0.5)
    with pytest.raises(TypeError, match="data: expected a bytes-like"):
        kernel.write("line", 1)
    assert kernel.handle() not in (0, kernel.sibling("plain").handle())


def test_a_bad_tensor_map_is_refused_by_its_position(device):
    kernel = jitney.Kernel("struct Map { long _[16]; }; __global__ void f(Map) {}", "f")
    matrix = device.put(numpy.zeros((8, 8), "f4"))
    kernel.launch(jitney.TensorMap(matrix, (4, 4)), **NOTHING)
    assert len(bytes(jitney.TensorMap(matrix, (4, 4)))) == 128
    with pytest.raises(ValueError, match="argument 0: box: expected a last size"):
        kernel.launch(jitney.TensorMap(matrix, (4, 3)), **NOTHING)


def test_a_tensor_map_is_frozen_and_takes_its_options_by_name():
    tiles = jitney.TensorMap(None, (4, 4), read_only=True)
    assert (tiles.box, tiles.swizzle_bytes, tiles.read_only) == ((4, 4), 0, True)
    with pytest.raises(AttributeError):
        tiles.box = (8, 8)
    with pytest.raises(TypeError, match="positional"):
        jitney.TensorMap(None, (4, 4), 128)


@pytest.mark.usefixtures("device")
@pytest.mark.parametrize("convert", [False, True])
def test_a_kernel_always_converts_and_a_bool_is_no_address(convert):
    kernel = jitney.Kernel(TYPES, "numbers", siblings="pointers", convert=convert)
    kernel.launch(2**40, 2.0, 0, Line(), **NOTHING)
    with pytest.raises(ValueError, match="as pointers takes, got bool"):
        kernel.sibling("pointers").launch(True, None, **NOTHING)


def test_a_wait_does_not_queue_behind_other_compiles(empty_cache):
    jitney.configure(cache_dir=empty_cache, compile_threads=1)
    slow = "#include <cuda_fp8.h>\n__global__ void f() {}"
    earlier = [jitney.Kernel(f"{slow} // {i}", "f", arch="sm_90") for i in range(8)]
    jitney.Kernel(TYPES, "plain", arch="sm_90").wait()
    assert not earlier[-1].done()


def test_a_family_takes_dtypes_and_its_kernels_say_what_they_are():
    torch = pytest.importorskip("torch")
    code = "struct __half; template <class T> __global__ void f() {} __global__ void g() {}"
    family = jitney.KernelFamily(code, "f<{ T }>", defines={"A": "{A}"}, siblings="g", arch="sm_90")
    for dtype in torch.float16, numpy.float16, numpy.dtype("float16"):
        assert family(dtype, 1) is family("__half", 1)
    kernel = family(torch.int64, A=True).wait()
    assert repr(kernel) == "<jitney.Kernel f<long long>, A=true>"
    assert repr(kernel.sibling("g")) == "<jitney.Kernel g, T=long long, A=true>"
    assert repr(jitney.Kernel(code, "g", arch="sm_90").wait()) == "<jitney.Kernel g>"
    for dtype in torch.complex64, numpy.dtype(">f4"):
        with pytest.raises(ValueError, match="give the type's name"):
            family(dtype, 1)
