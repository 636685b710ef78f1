"""Compressed splat files, and the plain ones that exporters write differently."""

import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import gsply
import numpy as np
import pytest
from PIL import Image

from navarena_gym.core.errors import FileFormatError
from navarena_gym.scenes.splats.cloud import DEGREE_ZERO, Splats, unit_quaternions
from navarena_gym.scenes.splats.files import read_splats, write_ply

COUNT = 256


@pytest.fixture
def splats():
    uniform = np.random.default_rng(0).uniform
    ranges = (-3, 3, (COUNT, 3)), (0.02, 0.2, (COUNT, 3)), (0.1, 1, (COUNT, 4)), (0.2, 0.9, COUNT), (0, 1, (COUNT, 3))
    positions, scales, rotations, opacities, colors = (uniform(*one).astype("f4") for one in ranges)
    write_ply(made := Splats(positions, scales, unit_quaternions(rotations), opacities, colors), Path("plain.ply"))
    return made


def write_sog(path, splats):
    """Version 2 of PlayCanvas's format: a zip of WebP pictures, with a texel for each splat."""

    def levels(values, steps=255):
        return np.rint((values - values.min(axis=0)) / np.ptp(values, axis=0) * steps).astype(int)

    def coded(values, name):
        codebook = np.linspace(values.min(), values.max(), 256).tolist()
        return {"codebook": codebook, "files": [f"{name}.webp"]}, levels(values.ravel()).reshape(values.shape)

    logs, wxyz = np.sign(splats.positions) * np.log1p(np.abs(splats.positions)), np.roll(splats.rotations, 1, axis=1)
    largest, means = wxyz.argmax(axis=1), levels(logs, 65535)
    others = wxyz[np.arange(4) != largest[:, None]].reshape(-1, 3)
    (scales, scale_codes), (sh0, color_codes) = (
        coded(np.log(splats.scales), "scales"),
        coded((splats.colors - 0.5) / DEGREE_ZERO, "sh0"),
    )
    pictures = {
        "means_l": (means % 256, 255),
        "means_u": (means // 256, 255),
        "quats": (np.rint(255 * (others / np.sqrt(2) + 0.5)), 252 + largest),
        "scales": (scale_codes, 255),
        "sh0": (color_codes, np.rint(255 * splats.opacities)),
    }
    bounds = {"mins": logs.min(axis=0).tolist(), "maxs": logs.max(axis=0).tolist()}
    meta = {"version": 2, "count": COUNT, "scales": scales, "sh0": sh0, "quats": {"files": ["quats.webp"]}}
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "meta.json", json.dumps(meta | {"means": bounds | {"files": ["means_l.webp", "means_u.webp"]}})
        )
        for name, (rgb, alpha) in pictures.items():
            texels = np.column_stack([rgb, np.broadcast_to(alpha, COUNT)]).astype("u1").reshape(16, 16, 4)
            Image.fromarray(texels).save(content := io.BytesIO(), "WEBP", lossless=True)
            archive.writestr(f"{name}.webp", content.getvalue())


WRITERS = {
    "packed.compressed.ply": lambda path, _: gsply.plywrite(path, gsply.plyread("plain.ply"), compressed=True),
    "packed.spz": lambda path, _: gsply.write_spz(path, gsply.plyread("plain.ply")),
    "packed.sog": write_sog,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_compressed_file_gives_the_plain_files_splats(splats, name):
    WRITERS[name](Path(name), splats)
    read = read_splats(Path(name))
    read = read.take(np.linalg.norm(splats.positions[:, None] - read.positions, axis=2).argmin(axis=1))
    for field in ("positions", "scales", "opacities", "colors"):
        np.testing.assert_allclose(getattr(read, field), getattr(splats, field), atol=0.012, err_msg=field)
    assert np.abs((read.rotations * splats.rotations).sum(axis=1)).min() > 0.999


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_one_is_named(splats, name):
    WRITERS[name](path := Path(name), splats)
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(FileFormatError, match=f"{name}.*truncated"):
        read_splats(path)


def test_colours_may_be_bytes(splats):
    names = ["x", "y", "z", "opacity", "scale_0", "scale_1", "scale_2", "rot_0", "rot_1", "rot_2", "rot_3"]
    header = ["ply", "format ascii 1.0", "element vertex 1", *(f"property float {name}" for name in names)]
    header += [*(f"property uchar {name}" for name in ("red", "green", "blue")), "end_header"]
    Path("bytes.ply").write_text("\n".join([*header, "0 0 0 0 0 0 0 1 0 0 0 255 51 0\n"]))
    assert read_splats(Path("bytes.ply")).colors[0] == pytest.approx([1, 0.2, 0], abs=1e-6)


def test_a_few_splats_that_are_not_finite_are_dropped_and_counted(splats):
    write_ply(
        replace(splats, positions=np.where(np.arange(COUNT)[:, None] < 3, np.nan, splats.positions)), Path("a.ply")
    )
    with pytest.warns(UserWarning, match="3 of 256 splats have NaN or infinite positions"):
        assert (read_splats(Path("a.ply")).positions == splats.positions[3:]).all()
