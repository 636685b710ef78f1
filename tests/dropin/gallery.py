"""Balls of many materials, for `record_gallery.py` to add to the test flat."""

import numpy as np
import trimesh

from annotations.annotated_scenes import checks, composed, write_json
from scenes.mesh_builders import Gltf, encode

RED, PLASTIC = [0.8, 0.3, 0.2, 1], {"metallicFactor": 0, "roughnessFactor": 0.7}
UNLIT = {"extensions": {"KHR_materials_unlit": {}}}
# By name: the glTF material, what else the mesh has, and the keys of the object's config.
GLTF_BALLS = {
    "matte": ({"baseColorFactor": RED, "metallicFactor": 0}, "normals", {}),
    "glossy": ({"baseColorFactor": RED, "metallicFactor": 0, "roughnessFactor": 0.2}, "normals", {}),
    "black": ({"baseColorFactor": [0.02, 0.02, 0.02, 1], **PLASTIC}, "normals", {}),
    "rough_metal": ({"baseColorFactor": RED}, "normals", {}),
    "satin_metal": ({"baseColorFactor": RED, "roughnessFactor": 0.6}, "normals", {}),
    "bright_metal": ({"baseColorFactor": RED, "roughnessFactor": 0.25}, "normals", {}),
    "textured": (PLASTIC, "normals texture", {"scale": [1.2, 0.6, -1]}),
    "mapped": ({}, "normals texture map", {}),
    "painted": (PLASTIC, "colors", {}),
    "glowing": (PLASTIC, "normals texture glow", {}),
    "unlit": ({"baseColorFactor": RED}, "normals texture unlit", {}),
    "bare": (None, "normals", {}),
    "as_flat": (PLASTIC, "normals texture", {"shader_type": "flat"}),
    "as_phong": ({"baseColorFactor": RED, **PLASTIC}, "normals texture", {"shader_type": "phong"}),
    "forced_flat": ({"baseColorFactor": RED, **PLASTIC}, "normals", {"force_flat_shading": True}),
}
# By name: the statements of the OBJ material, and the keys of the object's config.
OBJ_BALLS = {
    "obj": ("Kd 0.2 0.6 0.8\nKa 0.5 0.5 0.2\nKs 0 0 0", {}),
    "obj_textured": ("Kd 0.6 0.6 0.6\nKa 1 1 1\nKs 0 0 0\nmap_Kd checks.png", {}),
    "obj_only_textured": ("map_Kd checks.png", {}),
    "obj_as_pbr": ("Kd 0.2 0.6 0.8\nKs 0 0 0", {"shader_type": "pbr"}),
    "obj_bare": (None, {}),
}
NAMES = [*GLTF_BALLS, *OBJ_BALLS]
FIRST_ID = 100
PICTURE = checks((220, 160, 90))


def write_gallery(root):
    ball, folder = trimesh.creation.icosphere(2, 0.2), root / "balls"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "checks.png").write_bytes(encode(PICTURE))
    for number, name in enumerate(NAMES):
        write, (*recipe, config) = (_gltf, GLTF_BALLS[name]) if name in GLTF_BALLS else (_obj, OBJ_BALLS[name])
        config = config | {"render_asset": write(folder / name, ball, *recipe).name, "semantic_id": FIRST_ID + number}
        write_json(folder / f"{number:02}.object_config.json", config)
    return *composed(root, lighting="", furnished=False), folder


def _gltf(path, ball, surface, extras):
    gltf, extras = Gltf(ball.vertices), extras.split()
    gltf.json["scene"], gltf.primitive["indices"] = 0, gltf.accessor(ball.faces.ravel(), "u2")
    gltf.material["pbrMetallicRoughness"] = dict(surface or {})
    if surface is None:
        del gltf.primitive["material"], gltf.json["materials"]

    def use(picture):
        gltf.attributes["TEXCOORD_0"] = gltf.accessor(2.4 * ball.vertices[:, :2] + 0.5)
        image = gltf.add("images", {"bufferView": gltf.view(encode(picture)), "mimeType": "image/png"})
        return {"index": gltf.add("textures", {"source": image})}

    if "normals" in extras:
        gltf.attributes["NORMAL"] = gltf.accessor(5 * ball.vertices)
    if "colors" in extras:
        gltf.attributes["COLOR_0"] = gltf.accessor(2 * ball.vertices + 0.5)
    if "texture" in extras:
        gltf.material["pbrMetallicRoughness"]["baseColorTexture"] = use(PICTURE)
    if "map" in extras:
        gltf.material["pbrMetallicRoughness"]["metallicRoughnessTexture"] = use(np.full((2, 2, 3), (0, 200, 30), "u1"))
    if "glow" in extras:
        gltf.material["emissiveFactor"] = [0.1, 0.2, 0.3]
    if "unlit" in extras:
        gltf.material |= UNLIT
        gltf.json["extensionsUsed"] = list(UNLIT["extensions"])
    return gltf.save(path.with_suffix(".glb"))


def _obj(path, ball, statements):
    lines = [f"mtllib {path.name}.mtl", "usemtl own"] if statements else []
    path.with_suffix(".mtl").write_text(f"newmtl own\n{statements}\n")
    for x, y, z in ball.vertices:
        lines += [f"v {x} {y} {z}", f"vt {2.4 * x + 0.5} {2.4 * y + 0.5}", f"vn {5 * x} {5 * y} {5 * z}"]
    lines += ["f " + " ".join(f"{corner}/{corner}/{corner}" for corner in face) for face in ball.faces + 1]
    path.with_suffix(".obj").write_text("\n".join(lines) + "\n")
    return path.with_suffix(".obj")
