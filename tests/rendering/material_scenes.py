"""Small glTF files, each of one square in front of the origin, that show one rule about materials or samplers."""

import numpy as np

from scenes.mesh_builders import Gltf, encode

SIDE = 64  # Of the pictures, which have a field of view of 90 degrees.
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


def square(corners=WALL, backwards=False, factor=None, colored=False, side=8, uv_scale=1, sampler=None, **material):
    x, y, z = corners.T
    gltf = Gltf(np.column_stack([x, -z, y]))
    gltf.json["scene"] = 0
    gltf.primitive["indices"] = gltf.accessor([0, 1, 2, 0, 2, 3][:: -1 if backwards else 1], "u2")
    if side:
        gltf.textured(texture(side), CORNER_UVS * uv_scale, sampler)
        gltf.json["images"][0]["mimeType"] = "image/png"
    if factor:
        gltf.material.setdefault("pbrMetallicRoughness", {})["baseColorFactor"] = factor
    if colored:
        gltf.attributes["COLOR_0"] = gltf.accessor(CORNER_COLORS)
    gltf.material.update(material)
    return gltf


def floor(sampler):
    gltf = square(FLOOR, side=32, uv_scale=(7, 9), sampler=sampler)
    if sampler is None:
        del gltf.json["samplers"], gltf.json["textures"][0]["sampler"]
    return gltf


def material_scenes():
    unlit = square(factor=TINT, extensions={"KHR_materials_unlit": {}})
    unlit.json["extensionsUsed"] = ["KHR_materials_unlit"]
    return {
        "textured": square(),
        "factor-under-texture": square(factor=TINT),
        "factor-under-unlit-texture": unlit,
        "colors-under-texture": square(colored=True),
        "double-sided-front": square(doubleSided=True),
        "double-sided-back": square(backwards=True, doubleSided=True),
        "factor-alone": square(side=0, factor=TINT),
        "colors-alone": square(side=0, factor=TINT, colored=True),
        "magnify-nearest": square(sampler={"magFilter": 9728, "minFilter": 9987}),
        "no-sampler": floor(None),
        "empty-sampler": floor({}),
        "nearest-nearest": floor({"magFilter": 9728, "minFilter": 9728}),
        **{
            f"minify-{code}": floor({"magFilter": 9729, "minFilter": code}) for code in (9728, 9729, *range(9984, 9988))
        },
    }
