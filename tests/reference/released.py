"""Writes tests/reference/released/ with the first release, whose build folder is the argument: what that saves of the
tiny models, which every later release must load, and the logits that it computes."""

import ctypes
import shutil
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
OUT = HERE / "released"


class Options(ctypes.Structure):
    _fields_ = (
        ("dtype", ctypes.c_int),
        ("bits", ctypes.c_int),
        ("group_size", ctypes.c_int),
        ("allow_int8", ctypes.c_bool),
        ("trainable", ctypes.c_bool),
        ("lora_rank", ctypes.c_int64),
        ("rest", ctypes.c_uint64 * 9),
    )


def call(name: str, *arguments: Any) -> Any:
    function = getattr(LIBRARY, name)
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*(str(a).encode() if isinstance(a, (str, Path)) else a for a in arguments)))


if __name__ == "__main__":
    LIBRARY = ctypes.CDLL(str(Path(sys.argv[1]) / "libsinter-models.so"))
    shutil.rmtree(OUT, ignore_errors=True)
    cpu, logits = call("sn_device_open", "cpu"), call("sn_dict_new")
    prompt = call("sn_dict_get", call("sn_load_safetensors", cpu, HERE / "models/gpt2/expected.safetensors"), "prompt")
    for family in ("gpt2", "qwen2"):
        (OUT / family).mkdir(parents=True)
        for rank in (0, 2):
            options = Options(bits=4, group_size=32, lora_rank=rank)
            model = call("sn_language_model_load", cpu, HERE / "models" / family, ctypes.byref(options))
            if rank:
                call("sn_module_save", model, OUT / f"{family}_with_lora.safetensors")
            else:
                call("sn_language_model_save", model, OUT / family)
                call("sn_dict_set", logits, family, call("sn_forward", model, prompt))
    call("sn_save_safetensors", OUT / "logits.safetensors", logits)
