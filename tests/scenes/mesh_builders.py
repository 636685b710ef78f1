"""Small mesh files for the tests, written without the code under test."""

import base64
import io
import json
import struct
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

from navarena_gym.scenes.meshes.mesh_file import MeshFile

TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
PICTURE = np.arange(18, dtype=np.uint8).reshape(2, 3, 3) * 14


def encode(pixels=PICTURE, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, lossless=True)
    return file.getvalue()


def data_uri(content):
    return "data:application/octet-stream;base64," + base64.b64encode(content).decode()


def load(path, colored=True):
    return MeshFile(path, up_axis="y").load(colored)


def corners(mesh):
    return mesh.vertices[mesh.triangles]


def normals(mesh):
    """Each as long as twice its triangle's area."""
    a, b, c = corners(mesh).transpose(1, 0, 2)
    return np.cross(b - a, c - a)


class Gltf:
    """One node with one primitive, for a test to alter before saving."""

    def __init__(self, positions=TRIANGLE):
        self.buffer = b""
        self.json = {"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}]}
        self.attributes = {"POSITION": self.accessor(positions)}
        self.material = {}
        self.primitive = {"attributes": self.attributes, "material": self.add("materials", self.material)}
        self.add("meshes", {"primitives": [self.primitive]})

    def add(self, kind, entry):
        self.json.setdefault(kind, []).append(entry)
        return len(self.json[kind]) - 1

    def view(self, content, **fields):
        view = {"buffer": 0, "byteOffset": len(self.buffer), "byteLength": len(content), **fields}
        self.buffer += content + bytes(-len(content) % 4)
        return self.add("bufferViews", view)

    def accessor(self, values, dtype="f4", **fields):
        values = np.array(values, dtype).reshape(len(values), -1)
        accessor = {
            "bufferView": self.view(values.tobytes()),
            "componentType": {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}[dtype],
            "type": ["SCALAR", "VEC2", "VEC3", "VEC4"][values.shape[1] - 1],
            "count": len(values),
        }
        return self.add("accessors", accessor | fields)

    def textured(self, image=None, uvs=((0, 0), (1, 0), (0, 1)), sampler=None, **use):
        """`image` is the encoded bytes, or a URI."""
        source = {"uri": image} if isinstance(image, str) else {"bufferView": self.view(image or encode())}
        texture = {"source": self.add("images", source), "sampler": self.add("samplers", sampler or {})}
        self.material["pbrMetallicRoughness"] = {"baseColorTexture": {"index": self.add("textures", texture), **use}}
        self.attributes["TEXCOORD_0"] = self.accessor(uvs)
        return self

    def save(self, path, buffer_uri=None):
        buffer = {"byteLength": len(self.buffer)}
        if path.suffix.lower() == ".gltf":
            buffer["uri"] = buffer_uri or data_uri(self.buffer)
            path.write_text(json.dumps(self.json | {"buffers": [buffer]}, indent=1))
            return path
        text = json.dumps(self.json | {"buffers": [buffer]}).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(self.buffer), b"BIN\0")
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks) + len(self.buffer)) + chunks + self.buffer)
        return path


def block(lower, upper):
    return trimesh.creation.box(bounds=[lower, upper])


def room(size=(6, 2.6, 5), roofed=True, door=False):
    """The slabs of a room whose inside runs from the origin to `size`."""
    x, y, z = size
    walls = [block((-0.1, 0, 0), (0, y, z)), block((x, 0, 0), (x + 0.1, y, z)), block((0, 0, z), (x, y, z + 0.1))]
    walls.append(block((1 if door else 0, 0, -0.1), (x, y, 0)))
    return [block((0, -0.1, 0), (x, 0, z)), *walls, *[block((0, y, 0), (x, y + 0.1, z))] * roofed]


def save_model(*pieces, name="model.obj"):
    trimesh.util.concatenate(pieces).export(name)
    return Path(name)
