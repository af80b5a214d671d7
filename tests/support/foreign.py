"""Other libraries, as the device interfaces show them.

The emulated GPU's addresses are the host's. So pyarrow and NumPy stand in for GPU libraries once the device that a
structure names is changed, and they check our layouts with code that is not ours.
"""

import ctypes

import pyarrow as pa

CPU, EMULATED = (1, 0), (12, 0x7477)

_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))


class ArrowArray(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_int64) for name in ["length", "null_count", "offset", "n_buffers", "n_children"]),
        ("buffers", ctypes.POINTER(ctypes.c_void_p)),
        *((name, ctypes.c_void_p) for name in ["children", "dictionary", "release", "private_data"]),
    ]


class DeviceArray(ctypes.Structure):
    _fields_ = [
        ("array", ArrowArray),
        ("device_id", ctypes.c_int64),
        ("device_type", ctypes.c_int32),
        ("sync_event", ctypes.c_void_p),
        ("reserved", ctypes.c_int64 * 3),
    ]


class Tensor(ctypes.Structure):
    """DLPack's managed tensor with a version."""

    _fields_ = [
        ("version", ctypes.c_uint32 * 2),
        ("context_and_deleter", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
    ]


def pointer(capsule):
    return _pointer(capsule, _name(capsule))


def device_array(capsule):
    return DeviceArray.from_address(_pointer(capsule, b"arrow_device_array"))


def tensor(capsule):
    return Tensor.from_address(_pointer(capsule, b"dltensor_versioned"))


class Only:
    """An object with nothing but these methods of another."""

    def __init__(self, source, *names):
        self.__dict__.update({name: getattr(source, name) for name in names})


class ArrowOn:
    """Exports what `source` does, and says that it is on `device`. `change` may alter the structure further."""

    def __init__(self, device, source, change=lambda exported: None):
        self.device, self.source, self.change = device, source, change

    def __arrow_c_device_array__(self, requested_schema=None, **keywords):
        schema, capsule = self.source.__arrow_c_device_array__()
        exported = device_array(capsule)
        exported.device_type, exported.device_id = self.device
        self.change(exported)
        return schema, capsule


class TensorOn:
    """As `ArrowOn`, for DLPack."""

    def __init__(self, device, source, change=lambda exported: None):
        self.device, self.source, self.change = device, source, change

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, **keywords):
        capsule = self.source.__dlpack__(max_version=(1, 0))
        tensor(capsule).device[:] = self.device
        self.change(tensor(capsule))
        return capsule


def read_in_place(resident):
    """pyarrow's view of what an array or table on the CPU or the emulator exports."""
    array = pa.array(ArrowOn(CPU, resident))
    array.validate(full=True)
    return array
