import gzip
import math
import struct
from dataclasses import astuple

import numpy as np
import pytest

from navarena_gym.core.errors import DataNotFoundError, FileFormatError
from navarena_gym.scenes.splats.files import check_splat_header, is_splat_file, read_splats, write_ply, write_splat
from splats.splat_clouds import random_cloud, upright

POINT = {"x": 1, "y": 2, "z": 3}
GAUSSIAN = {
    **POINT,
    **{"f_dc_0": 1, "f_dc_1": 0, "f_dc_2": -1, "opacity": math.log(3)},
    **{"scale_0": 0, "scale_1": math.log(2), "scale_2": -math.log(2)},
    **{"rot_0": 8, "rot_1": 0, "rot_2": 6, "rot_3": 0},
}
RECORD = struct.pack("<6f8B", 1, 2, 3, 0.5, 0.25, 4, 255, 51, 0, 102, 128, 255, 128, 128)


def ply(*rows, form="binary_little_endian", kind="float", count=None, more=""):
    properties = "".join(f"property {kind} {name}\n" for name in rows[0])
    header = f"ply\nformat {form} 1.0\nelement vertex {len(rows) if count is None else count}\n{properties}{more}"
    if form == "ascii":
        body = "\n".join(" ".join(map(str, row.values())) for row in rows).encode()
    else:
        code = (">" if "big" in form else "<") + {"float": "f4", "double": "f8", "short": "i2"}[kind]
        body = np.array([list(row.values()) for row in rows]).astype(code).tobytes()
    return f"{header}end_header\n".encode() + body


def with_rest(count):
    return {**GAUSSIAN, **{f"f_rest_{index}": index for index in range(count)}}


def without(name):
    return {key: value for key, value in GAUSSIAN.items() if key != name}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="scene.ply"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("kind", ["float", "double"])
@pytest.mark.parametrize("form", ["binary_little_endian", "binary_big_endian", "ascii"])
def test_a_ply_in_any_order_and_encoding(saved, form, kind):
    path = saved(ply({"confidence": math.nan, **dict(reversed(GAUSSIAN.items()))}, form=form, kind=kind), "SCENE.PLY")
    check_splat_header(path)
    splats = read_splats(str(path))
    expected = [1, 2, 3], [1, 2, 0.5], [0, 0.6, 0, 0.8], 0.75, [0.7820948, 0.5, 0.2179052]
    for array, values in zip(astuple(splats), expected):
        assert array.dtype == np.float32
        assert array[0] == pytest.approx(values)
    assert splats.harmonics is splats.semantic_ids is None
    assert is_splat_file(path)


@pytest.mark.parametrize(("each", "kept"), [(3, 3), (8, 8), (15, 15), (24, 15)])
def test_harmonics_are_stored_a_channel_at_a_time(saved, each, kept):
    harmonics = read_splats(saved(ply(with_rest(3 * each)))).harmonics
    assert harmonics.tolist() == [[[index, each + index, 2 * each + index] for index in range(kept)]]


def test_infinities_that_mean_something_load(saved):
    clear = {**GAUSSIAN, "opacity": -math.inf, "rot_0": 0, "rot_2": 0}
    splats = read_splats(saved(ply({**GAUSSIAN, "opacity": math.inf, "scale_1": -math.inf}, clear)))
    assert splats.opacities.tolist() == [1, 0]
    assert splats.scales[0].tolist() == [1, 0, 0.5]
    assert splats.rotations[1].tolist() == [0, 0, 0, 1]


def test_discs_with_two_scales_are_flat(saved):
    assert read_splats(saved(ply(without("scale_2")))).scales[0] == pytest.approx([1, 2, 0])


def test_a_splat_record(saved):
    splats = read_splats(saved(RECORD, "scene.SPLAT"))
    for array, values in zip(astuple(splats), ([1, 2, 3], [0.5, 0.25, 4], [1, 0, 0, 0], 0.4, [1, 0.2, 0])):
        assert array.dtype == np.float32
        assert array[0] == pytest.approx(values)


@pytest.mark.parametrize("coefficients", [0, 3, 15])
def test_a_written_ply_reads_back(tmp_path, coefficients):
    splats = random_cloud(5000, coefficients)
    splats.semantic_ids[:2], splats.opacities[:2], splats.scales[0] = (2**31 - 1, -7), (0, 1), 0
    write_ply(splats, tmp_path / "out.ply")
    read = read_splats(tmp_path / "out.ply")
    for found, expected in zip(astuple(read), astuple(splats)):
        assert found is expected is None or np.allclose(found, expected, atol=1e-6)
    assert np.array_equal(read.semantic_ids, splats.semantic_ids)


def test_a_written_splat_file_is_pruned_sorted_and_clipped(tmp_path):
    places, scales = [(1, 0, 0), (2, 0, 0), (3, 0, 0), (4, 0, 0)], [[1], [2], [9], [2]]
    splats, path = upright(places, scales, [1, 0.2, 0.006, 0.1], (1.5, 0.2, -1)), tmp_path / "out.splat"
    assert write_splat(splats, path) == 3
    assert path.read_bytes()[:32] == struct.pack("<6f8B", 2, 0, 0, 2, 2, 2, 255, 51, 0, 51, 255, 128, 128, 128)
    assert read_splats(path).positions[:, 0].tolist() == [2, 1, 4]
    write_splat(splats, path, least_opacity_logit=-math.inf, sort=False)
    assert read_splats(path).positions[:, 0].tolist() == [1, 2, 3, 4]


FACES = "element face 1\nproperty list uchar int vertex_indices\n"
BAD_HEADERS = [
    ("a.ply", b"", "the file is empty"),
    ("a.splat", b"", "the file is empty"),
    ("a.ply", ply(GAUSSIAN, count=0), "it is empty"),
    ("a.ply", ply(GAUSSIAN)[:-1], "truncated"),
    ("a.ply", ply(GAUSSIAN)[:70], "truncated"),
    ("a.ply", ply(GAUSSIAN, form="ascii", count=50), "truncated"),
    ("a.ply", ply(GAUSSIAN, count=10**12), "the limit is 250,000,000"),
    ("a.ply", ply(POINT), "plain point cloud"),
    ("a.ply", ply(POINT, more=FACES), "triangle mesh"),
    ("a.ply", ply(without("opacity")), "lack opacity"),
    ("a.ply", ply(without("opacity"), more="property list uchar float opacity\n"), "opacity must be one number"),
    ("a.ply", ply(GAUSSIAN, kind="short"), "quantised"),
    ("a.ply", ply(with_rest(10)), "10 f_rest properties"),
    ("a.ply", RECORD, "not a PLY file"),
    ("a.ply", gzip.compress(ply(GAUSSIAN), mtime=0), "gzip"),
    ("a.splat", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ("a.splat", RECORD * 3 + RECORD[:5], "truncated: it ends 5 bytes into"),
    ("a.splat", ply(GAUSSIAN), "give it the ending .ply"),
    ("a.splat", np.random.default_rng(0).bytes(3200), "not a .splat file"),
    ("a.SPZ", b"x", "not an SPZ file"),
    ("a.sog", b"x", "not a SOG file"),
    ("my room.lcc", b"x", "splat-transform 'my room.lcc'"),
    *((f"a.{name}", b"x", f"{name.upper()} format.*splat-transform") for name in ("ksplat", "lcc")),
    *((f"a.{name}", b"x", "training checkpoint.*export a .ply") for name in ("ckpt", "pt")),
    ("a.glb", b"x", "must be one of .ply, .splat"),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD_HEADERS, ids=[case[2] for case in BAD_HEADERS])
def test_the_cause_is_named_without_loading(saved, name, content, message):
    for function in check_splat_header, read_splats:
        with pytest.raises(FileFormatError, match=message):
            function(saved(content, name))


def test_bad_values_are_counted_and_named(saved):
    rows = GAUSSIAN, {**GAUSSIAN, "y": math.nan, "opacity": math.nan}, {**GAUSSIAN, "scale_2": 99}
    with pytest.raises(FileFormatError, match=r"2 of 3 splats .* positions, scales, opacities; the first is splat 1"):
        read_splats(saved(ply(*rows)))
    with pytest.raises(FileFormatError, match="1 of 2 splats have NaN or infinite positions;"):
        read_splats(saved(RECORD + struct.pack("<f", math.inf) + RECORD[4:], "a.splat"))
    with pytest.raises(FileFormatError, match="semantic_id has values that are not whole"):
        read_splats(saved(ply({**GAUSSIAN, "semantic_id": 0.5})))


def test_a_missing_file_is_not_found(tmp_path):
    with pytest.raises(DataNotFoundError, match="does not exist"):
        read_splats(tmp_path / "gone.splat")


def test_splat_files_are_told_from_others(saved, tmp_path):
    assert is_splat_file(saved(RECORD, "a.Splat"))
    assert is_splat_file(saved(ply({"packed_position": 0})))
    assert not any(is_splat_file(saved(content)) for content in (ply(POINT), ply(POINT, more=FACES), b"", RECORD))
    assert not any(map(is_splat_file, (tmp_path / "gone.ply", tmp_path, "a\0.ply", saved(RECORD, "a.glb"))))


@pytest.mark.parametrize(("name", "count"), [("pc_short.ply", 100), ("point_cloud.ply", 9080), ("model.splat", 22_764)])
def test_files_from_other_programs(reference, name, count):
    splats = read_splats(reference / "samples" / "splats" / name)
    assert len(splats) == count
    assert np.linalg.norm(splats.rotations, axis=1) == pytest.approx(1, abs=1e-6)


def test_a_trainers_ply_is_written_back_with_its_header(reference, tmp_path):
    original = reference / "samples" / "splats" / "point_cloud.ply"
    write_ply(read_splats(original), tmp_path / "again.ply")
    theirs, ours = (path.read_bytes().split(b"end_header\n", 1) for path in (original, tmp_path / "again.ply"))
    assert ours[0] == theirs[0]
    # Only the quaternions differ, which the trainer does not normalise.
    assert np.allclose(*(np.frombuffer(body, "<f4").reshape(-1, 62)[:, :-4] for _, body in (ours, theirs)), atol=1e-4)
