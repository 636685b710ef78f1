import DracoPy
import meshoptimizer
import numpy as np
import pytest

from navarena_gym.core.errors import FileFormatError
from scenes.mesh_builders import Gltf, corners, load, room

(MODEL,) = room()[:1]
VERTICES, FACES = MODEL.vertices.astype("f4"), MODEL.faces.astype("u4")


def in_order(triangles):
    """Encoders reorder triangles and rotate their corners, which changes nothing that is seen."""
    rows = np.round(triangles, 2).tolist()
    return sorted(min(row[turn:] + row[:turn] for turn in range(3)) for row in rows)


def with_draco(damage):
    file = Gltf(VERTICES)
    file.primitive["indices"] = file.accessor(FACES.ravel(), "u2")
    for accessor in file.json["accessors"]:
        del accessor["bufferView"]
    content = damage(DracoPy.encode(VERTICES, FACES, quantization_bits=16))
    extension = {"bufferView": file.view(content), "attributes": {"POSITION": 0}}
    file.primitive["extensions"] = {"KHR_draco_mesh_compression": extension}
    file.json["extensionsRequired"] = ["KHR_draco_mesh_compression"]
    return file


def with_meshopt(damage):
    file = Gltf(VERTICES)
    file.primitive["indices"] = file.accessor(FACES.ravel(), "u2")
    streams = (
        (meshoptimizer.encode_vertex_buffer(VERTICES), "ATTRIBUTES", 12, len(VERTICES)),
        (meshoptimizer.encode_index_buffer(FACES.ravel(), FACES.size, len(VERTICES)), "TRIANGLES", 2, FACES.size),
    )
    file.buffer = bytes(len(file.buffer))  # So that only the compressed copy can give the right answer.
    for view, (content, mode, stride, count) in zip(list(file.json["bufferViews"]), streams):
        packed = file.json["bufferViews"][file.view(damage(content))]
        view["extensions"] = {"EXT_meshopt_compression": packed | {"mode": mode, "byteStride": stride, "count": count}}
    file.json["extensionsRequired"] = ["EXT_meshopt_compression"]
    return file


@pytest.mark.parametrize("name", ["model.glb", "model.gltf"])
@pytest.mark.parametrize("compress", [with_draco, with_meshopt])
def test_compressed_geometry_is_the_plain_files(compress, name, tmp_path):
    mesh = load(compress(bytes).save(tmp_path / name), colored=False)
    assert in_order(corners(mesh).astype(float)) == in_order(VERTICES[FACES].astype(float))


@pytest.mark.parametrize(("compress", "named"), [(with_draco, "Draco"), (with_meshopt, "meshopt")])
def test_damaged_geometry_is_named(compress, named, tmp_path):
    with pytest.raises(FileFormatError, match=f"model.glb: its {named} data is damaged"):
        load(compress(lambda content: content[:20]).save(tmp_path / "model.glb"))
