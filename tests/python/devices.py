"""Moves NumPy arrays to and from a GPU, real or emulated. A uint16 array holds bf16 values."""

import ctypes

import numpy


class Torch:
    def __init__(self):
        self.torch = __import__("torch")

    def put(self, array):
        tensor = self.torch.tensor(array, device="cuda")
        return tensor.view(self.torch.bfloat16) if array.dtype == numpy.uint16 else tensor

    def pin(self, array):
        return self.torch.tensor(array).pin_memory()

    def get(self, tensor):
        self.torch.cuda.synchronize()
        return tensor.cpu().numpy()

    def address(self, tensor):
        return tensor.data_ptr()


class EmulatedTensor:
    """An array whose DLPack capsule says that it is on GPU 0."""

    DEVICE_TYPE_OFFSET, DTYPE_CODE_OFFSET = 8, 20  # in DLTensor
    CUDA, BFLOAT = 2, 4

    def __init__(self, array):
        self.array = array

    def __getitem__(self, index):
        return EmulatedTensor(self.array[index])

    def copy(self):
        return EmulatedTensor(self.array.copy())

    def __dlpack_device__(self):
        return self.CUDA, 0

    def __dlpack__(self):
        capsule = self.array.__dlpack__()
        get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        view = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_int32.from_address(view + self.DEVICE_TYPE_OFFSET).value = self.CUDA
        if self.array.dtype == numpy.uint16:
            ctypes.c_uint8.from_address(view + self.DTYPE_CODE_OFFSET).value = self.BFLOAT
        return capsule


class Emulator:
    def __init__(self):
        self.allocate_pinned = ctypes.CDLL("libcuda.so.1").allocate_pinned
        self.allocate_pinned.restype = ctypes.c_void_p

    def put(self, array):
        return EmulatedTensor(array.copy())

    def pin(self, array):
        address = self.allocate_pinned(ctypes.c_size_t(array.nbytes))
        memory = (ctypes.c_uint8 * array.nbytes).from_address(address)
        pinned = numpy.frombuffer(memory, array.dtype).reshape(array.shape)
        pinned[...] = array
        return pinned

    def get(self, tensor):
        return getattr(tensor, "array", tensor)

    def address(self, tensor):
        return self.get(tensor).ctypes.data
