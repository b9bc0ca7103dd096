"""Writes the folder pytorch: files as torch.save makes them, and as safetensors the values that they should give."""

import argparse
import collections
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

HERE = Path(__file__).parent
FOLDER = HERE / "pytorch"


def views() -> dict[str, Tensor]:
    base = torch.arange(24.0).reshape(2, 3, 4)
    return {
        "base": base,
        "tied": base.detach(),
        "permuted": base.permute(2, 0, 1),
        "row": base[1, 1],
        "stepped": base[:, 1:, ::2],
        "expanded": base[0, :, 1:2].expand(2, 3, 5),
        "windows": base.flatten().unfold(0, 4, 3),
        "scalar": base[1, 2, 3],
        "empty": base[:, :0],
        "parameter": torch.nn.Parameter(torch.tensor([1.5, -2.0])),
    }


def dtypes() -> dict[str, Tensor]:
    names = [f"{kind}{bits}" for kind in ("uint", "int") for bits in (8, 16, 32, 64)]
    names += ["bool", "float16", "bfloat16", "float32", "float64"]
    names += ["complex64", "float8_e4m3fn", "float8_e5m2"]
    return {name: torch.tensor([0, 1, 100]).to(getattr(torch, name)) for name in names}


def expect(name: str, tensors: dict[str, Tensor]) -> None:
    copies = {key: x.detach().clone(memory_format=torch.contiguous_format) for key, x in tensors.items()}
    save_file(copies, FOLDER / f"{name}.safetensors")


def repack(source: str, target: str, big_endian: bool) -> None:
    """Compressed, as by a zip tool. The storages must all be of f32."""
    with zipfile.ZipFile(FOLDER / source) as old, zipfile.ZipFile(FOLDER / target, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if big_endian and "/data/" in name:
                data = np.frombuffer(data, np.float32).byteswap().tobytes()
            if big_endian and name.endswith("byteorder"):
                data = b"big"
            new.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def outline(name: str, archive: io.BytesIO) -> None:
    """The names of an archive's records, without their contents."""
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(FOLDER / name, "w") as new:
        for record in old.namelist():
            new.writestr(zipfile.ZipInfo(record), b"")


def other_archives() -> None:
    program, script, arrays = io.BytesIO(), io.BytesIO(), io.BytesIO()
    torch.export.save(torch.export.export(torch.nn.Linear(1, 1), (torch.ones(1),)), program)
    outline("program.pt2", program)
    torch.jit.save(torch.jit.script(torch.nn.Linear(1, 1)), script)
    outline("script.pt", script)
    np.savez(arrays, x=np.ones(1))
    outline("arrays.npz", arrays)


def checkpoints() -> None:
    model = torch.nn.Linear(3, 2)
    optimizer = torch.optim.Adam(model.parameters(), 0.1)
    model(torch.ones(3)).sum().backward()
    optimizer.step()
    checkpoint = {
        "epoch": 70000,
        "loss": 0.1,
        "model": model.state_dict(),
        "optimizer": optimizer.state_dict(),
        "args": argparse.Namespace(name="é", offset=-(2**40), quick=True, limit=None),
        "milestones": collections.Counter([30]),
        "best": np.float64(0.5),
        "seen": {1, 2},
        "dtype": torch.float16,
        "pair": (torch.ones(1), "text"),
    }
    torch.save(checkpoint, FOLDER / "checkpoint.pt")
    expect("linear", model.state_dict())
    torch.save({"model": model.state_dict(), "ema": model.state_dict()}, FOLDER / "two_states.pt")
    torch.save(model, FOLDER / "whole_model.pt")


def shards() -> None:
    """The weights of models/qwen2."""
    weights = sorted(load_file(HERE / "models/qwen2/model.safetensors").items())
    places: dict[str, str] = {}
    for number in range(2):
        name, part = f"pytorch_model-0000{number + 1}-of-00002.bin", dict(weights[number::2])
        torch.save({key: x.clone() for key, x in part.items()}, FOLDER / name)
        places |= dict.fromkeys(part, name)
    (FOLDER / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": places}) + "\n")


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    torch.manual_seed(0)
    expect("views", views())
    torch.save(views(), FOLDER / "views.pt")
    torch.save(views(), FOLDER / "views_old.pth", _use_new_zipfile_serialization=False)
    repack("views.pt", "views_compressed.pt", big_endian=False)
    repack("views.pt", "views_big_endian.pt", big_endian=True)
    expect("dtypes", dtypes())
    torch.save(dtypes(), FOLDER / "dtypes.pt")
    checkpoints()
    shards()
    other_archives()
    torch.save(torch.eye(2).to_sparse(), FOLDER / "sparse.pt")
    torch.save(torch.ones(2)._neg_view(), FOLDER / "negated.pt")
    torch.serialization.set_crc32_options(False)
    torch.save(views(), FOLDER / "views_protocol_5.pt", pickle_protocol=5)


if __name__ == "__main__":
    main()
