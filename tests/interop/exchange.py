"""Exchanges weights, arrays and memory with PyTorch and NumPy. Usage: exchange.py cpu|cuda PATH/TO/libsinter.so"""

import ctypes
import gc
import sys
import tempfile
import weakref
from collections.abc import Sequence
from ctypes import c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

NUMPY_DTYPES = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8"]
SN_C128 = 14
SN_F64 = 12
SN_ERROR_UNSUPPORTED = 8
# A capsule keeps a pointer to its name, so the names must live as long as the program.
CAPSULE_NAMES = {False: (b"dltensor", b"used_dltensor"), True: (b"dltensor_versioned", b"used_dltensor_versioned")}


class Dims(ctypes.Structure):
    _fields_ = (("count", c_int), ("at", c_int64 * 8))


def dims(*sizes: int) -> Dims:
    return Dims(len(sizes), (c_int64 * 8)(*sizes))


def call(library: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Any:
    """A plain int is passed as a pointer, and a path or str as a C string."""
    function = library[name]
    function.restype = result
    return function(
        *(c_void_p(a) if type(a) is int else str(a).encode() if isinstance(a, str | Path) else a for a in arguments)
    )


class Sinter:
    def __init__(self, path: str, device_name: str) -> None:
        self.library = ctypes.CDLL(str(Path(path).resolve()))
        self.device_name = device_name
        self.device = self.handle("sn_device_open", device_name)

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        return call(self.library, name, result, *arguments)

    def require(self, name: str, ok: bool) -> None:
        if not ok:
            raise RuntimeError(f"{name}: {self.call('sn_last_error', c_char_p).decode()}")

    def do(self, name: str, *arguments: Any) -> None:
        self.require(name, self.call(name, c_int, *arguments) == 0)

    def handle(self, name: str, *arguments: Any) -> int:
        made = self.call(name, c_void_p, *arguments)
        self.require(name, made is not None)
        return int(made)

    def tensor(self, name: str, *arguments: Any) -> int:
        made = self.handle(name, *arguments)
        self.do("sn_check", made)
        return made

    def read(self, tensor: int) -> Any:
        shape = self.call("sn_shape", Dims, tensor)
        is_complex = self.call("sn_dtype_is_complex", c_bool, c_int(self.call("sn_dtype_of", c_int, tensor)))
        values = np.empty(shape.at[: shape.count], np.complex128 if is_complex else np.float64)
        self.do("sn_read", tensor, values.ctypes.data, c_size_t(values.size), c_int(SN_C128 if is_complex else SN_F64))
        return values

    def import_capsule(self, capsule: Any, versioned: bool) -> int:
        fresh, used = CAPSULE_NAMES[versioned]
        managed = call(ctypes.pythonapi, "PyCapsule_GetPointer", c_void_p, ctypes.py_object(capsule), fresh)
        call(ctypes.pythonapi, "PyCapsule_SetName", c_int, ctypes.py_object(capsule), used)
        return self.tensor("sn_from_dlpack_versioned" if versioned else "sn_from_dlpack", managed)

    def from_torch(self, x: Any, versioned: bool = False) -> int:
        if x.is_cuda:
            torch.cuda.synchronize()
        return self.import_capsule(x.__dlpack__(max_version=(1, 0) if versioned else None), versioned)

    def to_torch(self, tensor: int, versioned: bool = False) -> Any:
        managed = self.handle("sn_to_dlpack_versioned" if versioned else "sn_to_dlpack", tensor)
        name = CAPSULE_NAMES[versioned][0]
        return torch.from_dlpack(call(ctypes.pythonapi, "PyCapsule_New", ctypes.py_object, managed, name, None))


def torch_network() -> Any:
    nn = torch.nn
    layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(64, 16), nn.LayerNorm(16)]
    return nn.Sequential(*layers, nn.GELU(), nn.Linear(16, 5))


def sinter_network(sn: Sinter) -> int:
    layers: Sequence[int] = [
        sn.handle("sn_nn_conv", sn.device, c_int64(3), c_int64(4), dims(3, 3), None),
        sn.handle("sn_nn_batch_norm", sn.device, c_int64(4), None),
        sn.handle("sn_nn_relu"),
        sn.handle("sn_nn_flatten"),
        sn.handle("sn_nn_linear", sn.device, c_int64(64), c_int64(16), None),
        sn.handle("sn_nn_layer_norm", sn.device, dims(16), None),
        sn.handle("sn_nn_gelu"),
        sn.handle("sn_nn_linear", sn.device, c_int64(16), c_int64(5), None),
    ]
    return sn.handle("sn_nn_sequential", (c_void_p * len(layers))(*layers), c_size_t(len(layers)))


def state_dicts(sn: Sinter, folder: Path) -> None:
    """Each side runs one batch in training mode first, so that the running statistics are worth carrying."""
    x = torch.randn(6, 3, 6, 6)
    sinter_x = sn.from_torch(x.to(sn.device_name))
    for direction in ("from torch", "to torch"):
        theirs, ours = torch_network(), sinter_network(sn)
        path = folder / f"{direction}.safetensors"
        if direction == "from torch":
            theirs(x)
            save_file(theirs.state_dict(), path)
            sn.do("sn_module_load", ours, path, None)
        else:
            sn.tensor("sn_forward", ours, sinter_x)
            sn.do("sn_module_save", ours, path)
            theirs.load_state_dict(load_file(path), strict=True)
        sn.do("sn_module_set_training", ours, c_bool(False))
        expected = theirs.eval()(x).detach().numpy()
        np.testing.assert_allclose(sn.read(sn.tensor("sn_forward", ours, sinter_x)), expected, rtol=1e-4, atol=1e-5)


def safetensors_dtypes(sn: Sinter, folder: Path) -> None:
    saved = {code: torch.from_numpy(np.arange(3).astype(code)) for code in NUMPY_DTYPES}
    saved |= {"bf16": torch.randn(2, 3).bfloat16(), "empty": torch.zeros(0, 3), "scalar": torch.tensor(2.5)}
    saved |= {"e4m3": torch.randn(5).to(torch.float8_e4m3fn), "e5m2": torch.randn(5).to(torch.float8_e5m2)}
    save_file(saved, folder / "theirs", metadata={"note": "é\n"})
    state = sn.handle("sn_load_safetensors", sn.device, folder / "theirs")
    sn.do("sn_save_safetensors", folder / "ours", state)
    torch.testing.assert_close(load_file(folder / "ours"), saved, rtol=0, atol=0)
    with safe_open(folder / "ours", "pt") as file:
        np.testing.assert_equal(file.metadata(), {"note": "é\n"})
    sn.do("sn_save_safetensors_sharded", folder / "m.safetensors.index.json", state, c_uint64(32))
    shards = {name: x for path in folder.glob("m-*.safetensors") for name, x in load_file(path).items()}
    torch.testing.assert_close(shards, saved, rtol=0, atol=0)


def arrays() -> dict[str, Any]:
    block = np.arange(24).reshape(2, 3, 4)
    made = {f"{order}{code}": block.astype(order + code) for code in NUMPY_DTYPES for order in "<>"}
    made |= {"c16": np.asfortranarray(block * (1 - 2j)), ">c16": (block + 0.5j).astype(">c16")}
    return made | {"fortran": np.asfortranarray(block * 0.5), "scalar": np.array(1.5), "é": np.zeros((0, 3), "i2")}


def assert_same_array(found: Any, expected: Any) -> None:
    np.testing.assert_array_equal(found, expected.astype(expected.dtype.newbyteorder("=")), strict=True)


def npy(sn: Sinter, folder: Path) -> None:
    for version in ((1, 0), (2, 0), (3, 0)):
        for array in arrays().values():
            with (folder / "theirs.npy").open("wb") as file:
                np.lib.format.write_array(file, array, version)
            tensor = sn.tensor("sn_load_npy", sn.device, folder / "theirs.npy")
            np.testing.assert_array_equal(sn.read(tensor), array)
            sn.do("sn_save_npy", folder / "ours.npy", tensor)
            assert_same_array(np.load(folder / "ours.npy"), array)


def npz(sn: Sinter, folder: Path) -> None:
    for compress in (False, True):
        (np.savez_compressed if compress else np.savez)(folder / "theirs.npz", **arrays())
        state = sn.handle("sn_load_npz", sn.device, folder / "theirs.npz")
        sn.do("sn_save_npz", folder / "ours.npz", state, c_bool(compress))
        with np.load(folder / "ours.npz") as loaded:
            np.testing.assert_equal(list(loaded), list(arrays()))
            for name, array in arrays().items():
                assert_same_array(loaded[name], array)


def check_dlpack(sn: Sinter, versioned: bool) -> None:
    block = torch.arange(24, device=sn.device_name).reshape(2, 3, 4)
    for dtype in (torch.float32, torch.bfloat16, torch.float16, torch.float64, torch.int64, torch.uint8, torch.bool):
        x = block.to(dtype)
        back = sn.to_torch(sn.from_torch(x, versioned), versioned)
        np.testing.assert_equal(back.data_ptr(), x.data_ptr())
        torch.testing.assert_close(back, x, rtol=0, atol=0)
    for view in (block.permute(2, 0, 1), block[:, 1:, ::3], block[0, :, :1].expand(3, 5), block[1, 2, 3], block[:0]):
        doubled = sn.tensor("sn_mul_scalar", sn.from_torch(view, versioned), c_double(2))
        torch.testing.assert_close(sn.to_torch(doubled, versioned), view * 2, rtol=0, atol=0)


def dlpack(sn: Sinter, _: Path) -> None:
    check_dlpack(sn, versioned=False)
    for dtype in (torch.complex64, torch.complex128, torch.float8_e4m3fn, torch.float8_e5m2):
        x = torch.randn(3, 4, dtype=dtype if dtype.is_complex else None).to(sn.device_name, dtype).T[::2]
        torch.testing.assert_close(sn.to_torch(sn.from_torch(x)), x, rtol=0, atol=0)
    array = np.arange(12.0).reshape(3, 4)[::-1, ::-2]
    tensor = sn.import_capsule(array.__dlpack__(), versioned=False)
    expected, alive = array.copy(), weakref.ref(array)
    del array
    np.testing.assert_(alive() is not None, "the producer's memory was given up too early")
    np.testing.assert_array_equal(sn.read(tensor), expected)
    sn.call("sn_release", None, tensor)
    gc.collect()
    np.testing.assert_(alive() is None, "the deleter was not called")


def dlpack_versioned(sn: Sinter, _: Path) -> None:
    check_dlpack(sn, versioned=True)


def main() -> int:
    if len(sys.argv) != 3:
        print(__doc__, file=sys.stderr)
        return 2
    sn = Sinter(sys.argv[2], sys.argv[1])
    torch.manual_seed(0)
    failures = 0
    for check in (state_dicts, safetensors_dtypes, npy, npz, dlpack, dlpack_versioned):
        if check is dlpack_versioned:
            sn.call("sn_to_dlpack_versioned", c_void_p, None)
            if sn.call("sn_last_status", c_int) == SN_ERROR_UNSUPPORTED:
                print(f"skipped {check.__name__}: Sinter was built without DLPack 1")
                continue
        with tempfile.TemporaryDirectory() as folder:
            try:
                check(sn, Path(folder))
                print(f"ok      {check.__name__}")
            except (AssertionError, RuntimeError) as error:
                print(f"FAILED  {check.__name__}: {error}")
                failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
