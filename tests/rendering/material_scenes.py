"""A glTF file with a row of squares, each of which shows one rule about materials or samplers."""

from pathlib import Path

import numpy as np
from PIL import Image

from scenes.mesh_builders import Gltf, encode

SIDE = 64  # Of the pictures, which have a field of view of 90 degrees.
SPACING = 25  # Metres along X from one square to the next, so that a picture shows only one.
RECORDED_RULES = {"0.3.3": "habitat-0.3"}
TINT = [0.9, 0.5, 0.2, 1]

# In the world's frame. The floor is magnified at the bottom of the picture and minified several times at the top.
WALL = np.array([(-1, 1, -1.1), (-1, -1, -1.1), (1, -1, -1.1), (1, 1, -1.1)])
FLOOR = np.array([(-3.1, 2.3, -9), (-3.1, -0.27, -0.2), (3.3, -0.27, -0.2), (3.3, 2.3, -9)])
CORNER_UVS = np.array([(0, 0), (0, 1), (1, 1), (1, 0)])
CORNER_COLORS = [(1, 0.2, 0.2), (0.2, 1, 0.2), (0.2, 0.2, 1), (1, 1, 1)]


def texture(side):
    """Squares of several sizes, so that each mipmap level looks different from the next."""
    rng = np.random.default_rng(0)
    octaves = [rng.random((side >> level, side >> level, 3)) for level in range(3)]
    layers = [np.kron(octave, np.ones((side // len(octave),) * 2 + (1,))) for octave in octaves]
    return encode((np.mean(layers, axis=0) * 500 - 125).clip(0, 255).astype(np.uint8))


def add_square(
    gltf, corners=WALL, backwards=False, factor=None, colored=False, side=8, uv_scale=1, sampler=None, **more
):
    x, y, z = corners.T
    number = len(gltf.json["nodes"])
    gltf.attributes = {"POSITION": gltf.accessor(np.column_stack([x + SPACING * number, -z, y]))}
    gltf.material = more
    primitive = {"attributes": gltf.attributes, "material": gltf.add("materials", gltf.material)}
    primitive["indices"] = gltf.accessor([0, 1, 2, 0, 2, 3][:: -1 if backwards else 1], "u2")
    gltf.json["scenes"][0]["nodes"].append(gltf.add("nodes", {"mesh": gltf.add("meshes", {"primitives": [primitive]})}))
    if side:
        gltf.textured(texture(side), CORNER_UVS * uv_scale, sampler)
        gltf.json["images"][-1]["mimeType"] = "image/png"
        if sampler is None:
            del gltf.json["textures"][-1]["sampler"]
    if factor:
        gltf.material.setdefault("pbrMetallicRoughness", {})["baseColorFactor"] = factor
    if colored:
        gltf.attributes["COLOR_0"] = gltf.accessor(CORNER_COLORS)


def floor(sampler):
    return {"corners": FLOOR, "side": 32, "uv_scale": (7, 9), "sampler": sampler}


# The recordings have these in this order, so a new one goes at the end.
SQUARES = {
    "textured": {},
    "factor-under-texture": {"factor": TINT},
    "factor-under-unlit-texture": {"factor": TINT, "extensions": {"KHR_materials_unlit": {}}},
    "colors-under-texture": {"colored": True},
    "double-sided-front": {"doubleSided": True},
    "double-sided-back": {"backwards": True, "doubleSided": True},
    "factor-alone": {"side": 0, "factor": TINT},
    "colors-alone": {"side": 0, "factor": TINT, "colored": True},
    "magnify-nearest": {"sampler": {"magFilter": 9728, "minFilter": 9987}},
    "no-sampler": floor(None),
    "empty-sampler": floor({}),
    "nearest-nearest": floor({"magFilter": 9728, "minFilter": 9728}),
    **{f"minify-{code}": floor({"magFilter": 9729, "minFilter": code}) for code in (9728, 9729, *range(9984, 9988))},
}
EYES = {name: (SPACING * number, 0, 0, 0, 0) for number, name in enumerate(SQUARES)}


def write_squares(path):
    gltf = Gltf()
    gltf.json |= {"scene": 0, "scenes": [{"nodes": []}], "nodes": [], "meshes": [], "materials": []}
    gltf.json["extensionsUsed"] = ["KHR_materials_unlit"]
    for settings in SQUARES.values():
        add_square(gltf, **settings)
    return gltf.save(path)


def assert_like_habitat(version, pictures):
    """`pictures` are of the `EYES` in turn. `record_materials.py` made the recordings, on Mesa's software driver."""
    recording = np.asarray(Image.open(Path(__file__).with_name("recordings") / f"materials-{version}.png"))
    theirs, ours = dict(zip(EYES, np.split(recording.astype(int), len(EYES), axis=1))), dict(zip(EYES, pictures))

    def agreement(name, our_name):
        return (np.abs(theirs[name] - ours[our_name]).max(axis=2) <= 4).mean()

    minified = [name for name in SQUARES if name.startswith("minify-")]
    for name, settings in SQUARES.items():
        if version == "0.1.7" and name.endswith("-alone"):  # It draws these black, which we do not imitate.
            assert not theirs[name].any() and ours[name].any()
        elif "corners" not in settings:
            assert agreement(name, name) == 1, name
        else:
            # OpenGL takes one mipmap level for each 2x2 pixels and we take one a pixel, so some pixels differ.
            assert agreement(name, name) > 0.8, name
            assert all(agreement(name, name) >= agreement(name, other) for other in minified), name
