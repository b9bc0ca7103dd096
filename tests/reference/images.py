"""Writes images.safetensors: small image files as people and devices save them, and what Pillow makes of each.

NAME/file holds a file's bytes. NAME/CHANNELS HEIGHT WIDTH FILTER holds its pixels under those options of sn_load_image.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from safetensors.numpy import save_file

HEIGHT, WIDTH = 9, 13
MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
FILTERS = [Image.Resampling.BILINEAR, Image.Resampling.BICUBIC]
ORIENTATION = 0x112
generator = np.random.default_rng(0)


def noise(mode: str, height: int = HEIGHT, width: int = WIDTH) -> Image.Image:
    values = generator.integers(0, 256, (height, width, len(mode)), dtype=np.uint8)
    if mode.endswith("A"):
        values[:2, :, -1], values[2:4, :, -1] = 0, 255
    return Image.frombytes(mode, (width, height), values.tobytes())


def saved(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def exif(orientation: int) -> bytes:
    """Odd codes are big-endian. Another tag comes first."""
    order, mark = (">", b"MM") if orientation % 2 else ("<", b"II")
    entries = struct.pack(order + "HHII", 0x100, 4, 1, 7) + struct.pack(
        order + "HHIHH", ORIENTATION, 3, 1, orientation, 0
    )
    return b"Exif\0\0" + mark + struct.pack(order + "HIH", 42, 8, 2) + entries + bytes(4)


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def without_huffman_tables(jpeg: bytes) -> bytes:
    while (at := jpeg.find(b"\xff\xc4")) >= 0:
        jpeg = jpeg[:at] + jpeg[at + 2 + int.from_bytes(jpeg[at + 2 : at + 4], "big") :]
    return jpeg


def files() -> Iterator[tuple[str, bytes]]:
    rgb, palette = noise("RGB"), noise("RGB").quantize(12)
    for kind in ("jpeg", "png", "webp"):
        for code in range(10):
            yield f"{kind} orientation {code}", saved(noise("RGB", 3, 5), kind, exif=exif(code))
    xmp = b'<rdf:Description tiff:Orientation="6"/>'
    yield "jpeg xmp", saved(rgb, "jpeg", xmp=xmp)
    yield "jpeg exif before xmp", saved(rgb, "jpeg", xmp=xmp, exif=exif(3))
    yield "webp xmp", saved(rgb, "webp", xmp=b"<tiff:Orientation>8</tiff:Orientation>")
    png = saved(rgb, "png")
    yield "png xmp", png[:-12] + chunk(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + xmp) + png[-12:]
    yield "png exif after the pixels", png[:-12] + chunk(b"eXIf", exif(6)[6:]) + png[-12:]
    profile = f"\nexif\n{len(exif(8)):8}\n{exif(8)[:20].hex()}\n{exif(8)[20:].hex()}\n".encode()
    for tag, text in ((b"tEXt", profile), (b"zTXt", b"\0" + zlib.compress(profile))):
        yield f"png exif in {tag.decode()}", png[:-12] + chunk(tag, b"Raw profile type exif\0" + text) + png[-12:]
    jpeg = saved(rgb, "jpeg")
    yield "jpeg spare bytes", jpeg[:-2] + bytes(range(1, 44)) + jpeg[-2:]
    yield "jpeg spare bytes in the header", jpeg.replace(b"\xff\xda", b"\0\0\0\xff\xda")
    yield "jpeg with a second picture", jpeg + saved(noise("L"), "jpeg", exif=exif(6))
    yield "jpeg of an unknown revision", jpeg.replace(b"JFIF\0\1", b"JFIF\0\2")
    yield "jpeg no huffman tables", without_huffman_tables(jpeg)
    yield "jpeg progressive", saved(rgb, "jpeg", progressive=True)
    yield "jpeg restarts", saved(noise("RGB", 9, 20), "jpeg", subsampling=0, restart_marker_blocks=1)
    yield "jpeg cmyk", saved(noise("CMYK"), "jpeg")
    yield "jpeg grey, converted", saved(noise("L"), "jpeg")
    yield "webp lossless, converted", saved(noise("RGBA"), "webp", lossless=True, exact=True)
    yield "webp with alpha", saved(noise("RGBA"), "webp")
    for mode in MODES.values():
        yield f"png {mode}, converted and resized", saved(noise(mode), "png")
    yield "png very tall, resized", saved(noise("L", 250, 2), "png")
    yield "png one bit", saved(rgb.convert("1"), "png")
    yield "png palette", saved(palette, "png", bits=4)
    yield "png palette with alphas, converted", saved(palette, "png", transparency=bytes([0, 80, 160]))
    grey = noise("L")
    yield "png transparent grey, converted", saved(grey, "png", transparency=grey.getpixel((1, 1)))
    yield "png transparent colour, converted", saved(rgb, "png", transparency=rgb.getpixel((1, 1)))
    for limit in (256, 4096, 60000):
        deep = Image.fromarray(generator.integers(limit // 4, limit * 3 // 4, (HEIGHT, WIDTH), dtype=np.uint16))
        yield f"png 16 bits under {limit}, resized", saved(deep, "png", exif=exif(6))


def pixels(file: bytes, channels: int, height: int, width: int, resampling: int) -> Any:
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    if image.mode != "I;16":
        channels = channels or (1 if Image.getmodebase(image.mode) == "L" and image.mode != "P" else 3) + int(
            image.has_transparency_data
        )
        image = image.convert("RGBA")
        if channels % 2:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
        image = image.convert(MODES[channels])
    image = image.resize((width or image.width, height or image.height), FILTERS[resampling])
    return np.ascontiguousarray(np.atleast_3d(np.asarray(image)).transpose(2, 0, 1))


def main() -> None:
    tensors = {}
    for name, file in files():
        tensors[f"{name}/file"] = np.frombuffer(file, np.uint8)
        options = [(0, 0, 0, 0)]
        if "converted" in name:
            options += [(channels, 0, 0, 0) for channels in MODES]
        if "resized" in name:
            options += [(0, *size, resampling) for size in ((4, 3), (3, 12), (14, 5), (0, 17)) for resampling in (0, 1)]
        for chosen in options:
            tensors[f"{name}/{' '.join(map(str, chosen))}"] = pixels(file, *chosen)
    save_file(tensors, Path(__file__).with_suffix(".safetensors"))


if __name__ == "__main__":
    main()
