"""One furnished room, written in each of Habitat's formats without the code under test.

The recordings beside this file are of these very scenes. After a change here, make them again with `record.py`.
"""

import itertools
import json
import math
from pathlib import Path

import numpy as np

from scenes.mesh_builders import Gltf, encode

# x0, y0, z0, x1, y1, z1, with Y up. The odd fractions keep faces off the bake's cell boundaries.
SHELL = {
    "floor": (-0.11, -0.13, -0.11, 6.11, -0.03, 5.11),
    "ceiling": (-0.11, 2.63, -0.11, 6.11, 2.73, 5.11),
    "wall": (-0.11, -0.03, -0.11, 6.11, 2.63, -0.01),
    "back wall": (-0.11, -0.03, 5.01, 6.11, 2.63, 5.11),
    "left wall": (-0.11, -0.03, -0.01, -0.01, 2.63, 5.01),
    "right wall": (6.01, -0.03, -0.01, 6.11, 2.63, 5.01),
}
FURNITURE = {
    "bed": (0.22, -0.03, 0.22, 1.83, 0.57, 2.23),
    "armchair": (4.62, -0.03, 0.42, 5.43, 0.91, 1.23),
    "shelf, tall": (3.12, -0.03, 4.52, 4.33, 1.93, 4.93),
}
BOXES = SHELL | FURNITURE
IDS = {name: number for number, name in enumerate(BOXES, start=1)} | {"shelf, tall": 300}
COLORS = {
    name: (37 * number % 256, 255 - 23 * place, 60 + 19 * place) for place, (name, number) in enumerate(IDS.items())
}
POSTER = 301, (250, 10, 140)  # It is only painted on the wall's texture.
EYES = [(3.0, 1.2, 2.6, math.radians(turn), -0.25) for turn in (20, 110, 200, 290)] + [(5.6, 2.0, 4.6, 0.8, -0.5)]
SIZE = 96, 128
_QUADS = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
_Z_UP = {"up": [0, 0, 1], "front": [0, 1, 0]}
_OWN = "%%CONFIG_NAME_AS_ASSET_FILENAME%%"


def corners(box):
    return np.array(list(itertools.product(*zip(box[:3], box[3:]))))


def z_up(points):
    return np.asarray(points)[..., [0, 2, 1]] * (1, -1, 1)


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1))
    return path


def checks(color):
    dark = np.indices((8, 8)).sum(axis=0) % 2
    return (np.array(color) * (1 - 0.3 * dark)[..., None]).astype(np.uint8).repeat(4, axis=0).repeat(4, axis=1)


def write_glb(path, shapes, nodes=None, **material):
    """Each shape is the eight corners of a box, a picture or None, and the colour of its vertices or None."""
    gltf = Gltf()
    gltf.json |= {"meshes": [], "materials": []}
    for points, picture, color in shapes:
        faces = points[_QUADS]
        normals = np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0])
        attributes = {
            "POSITION": gltf.accessor(faces.reshape(-1, 3), min=points.min(0).tolist(), max=points.max(0).tolist()),
            "NORMAL": gltf.accessor((normals / np.linalg.norm(normals, axis=1, keepdims=True)).repeat(4, axis=0)),
        }
        surface = {"metallicFactor": 0}
        if picture is not None:
            attributes["TEXCOORD_0"] = gltf.accessor([(0, 0), (1, 0), (1, 1), (0, 1)] * 6)
            image = gltf.add("images", {"bufferView": gltf.view(encode(picture)), "mimeType": "image/png"})
            surface["baseColorTexture"] = {"index": gltf.add("textures", {"source": image})}
        if color is not None:
            shades = np.array(color) / 255
            linear = np.where(shades > 0.04045, ((shades + 0.055) / 1.055) ** 2.4, shades / 12.92)
            attributes["COLOR_0"] = gltf.accessor([linear] * 24)
        indices = gltf.accessor((np.arange(24).reshape(6, 4)[:, [0, 1, 2, 0, 2, 3]]).ravel(), "u2")
        number = gltf.add("materials", {"pbrMetallicRoughness": surface, **material})
        gltf.add("meshes", {"primitives": [{"attributes": attributes, "indices": indices, "material": number}]})
    gltf.json["nodes"] = nodes or [{"mesh": number} for number in range(len(shapes))]
    gltf.json["scenes"], gltf.json["scene"] = [{"nodes": [0] if nodes else list(range(len(shapes)))}], 0
    path.parent.mkdir(parents=True, exist_ok=True)
    return gltf.save(path)


def write_scan(path):
    return write_glb(path, [(z_up(corners(box)), checks(COLORS[name]), None) for name, box in BOXES.items()])


def write_ply(path, ids, quads=False, labelled=True):
    vertices = np.zeros(8 * len(BOXES), [("position", "<f4", 3), ("color", "u1", 3)])
    vertices["position"] = np.concatenate([z_up(corners(box)) for box in BOXES.values()])
    vertices["color"] = np.repeat(list(COLORS.values()), 8, axis=0)
    polygons = _QUADS if quads else _QUADS[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    layout = [("count", "u1"), ("corners", "<i4", polygons.shape[1]), *[("id", "<u2")] * labelled]
    faces = np.zeros(len(BOXES) * len(polygons), layout)
    faces["count"], faces["corners"] = polygons.shape[1], np.concatenate([polygons + 8 * n for n in range(len(BOXES))])
    if labelled:
        faces["id"] = np.repeat(ids, len(polygons))
    header = [
        *("ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"),
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {channel}" for channel in ("red", "green", "blue")),
        *(f"element face {len(faces)}", "property list uchar int vertex_indices"),
        *["property ushort object_id"] * labelled,
        "end_header\n",
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("\n".join(header).encode() + vertices.tobytes() + faces.tobytes())
    return path


def write_config(path, patterns, **defaults):
    return write_json(path, {"stages": {"paths": {".glb": patterns}, "default_attributes": _Z_UP | defaults}})


def hm3d(root, textured=True):
    folder = root / "hm3d/val/00800-room"
    shapes = []
    for name, box in BOXES.items():
        picture = np.full((16, 16, 3), COLORS[name], np.uint8)
        if name == "wall":
            picture[5:9, 6:11], picture[10:12, 2:4] = POSTER[1], (1, 2, 3)  # The second colour has no name.
        shapes.append((z_up(corners(box)), picture if textured else None, COLORS[name]))
    speck = z_up(corners((2.5, 2.4, 0.5, 2.7, 2.5, 0.7)))  # It is in no other mesh, and not in the bed's box.
    shapes.append((speck, np.full((2, 2, 3), COLORS["bed"], np.uint8) if textured else None, COLORS["bed"]))
    write_glb(folder / "room.semantic.glb", shapes)
    rows = [(IDS[name], COLORS[name], name.removeprefix("back "), 1 + (name in FURNITURE)) for name in BOXES]
    lines = [f'{id_},{bytes(color).hex().upper()},"{name}",{region}' for id_, color, name, region in rows]
    lines.append(f'{POSTER[0]},{bytes(POSTER[1]).hex().upper()},"poster",1')
    (folder / "room.semantic.txt").write_text("\n".join(["HM3D Semantic Annotations", *lines, ""]))
    files = {"semantic_descriptor_filename": f"{_OWN}.semantic.txt", "semantic_asset": f"{_OWN}.semantic.glb"}
    config = root / "hm3d/hm3d_annotated_basis.scene_dataset_config.json"
    write_config(config, ["val/*/*.basis.glb"], shader_type="flat", has_semantic_textures=textured, **files)
    return write_scan(folder / "room.basis.glb"), config


def hm3d_by_vertices(root):
    return hm3d(root, textured=False)


def _words(*groups):
    return " ".join(f"{value:g}" for group in groups for value in np.ravel(group))


def _ply_config(root, dataset, descriptor):
    files = {"semantic_descriptor_filename": f"{_OWN}.{descriptor}", "semantic_asset": f"{_OWN}_semantic.ply"}
    frame = {"semantic_up": [0, 1, 0], "semantic_front": [0, 0, -1]}
    return write_config(root / f"{dataset}/{dataset}.scene_dataset_config.json", ["*/*.glb"], **files, **frame)


def mp3d(root):
    folder, whole = root / "mp3d/room", np.sort(z_up([(0, 0, 0), (6, 2.6, 5)]), axis=0)
    write_ply(folder / "room_semantic.ply", range(len(BOXES)))
    lines = [
        "ASCII 1.1",
        f"H room - 0 0 0 0 0 {len(BOXES)} 3 2 0 1 0 0 0 0 0 {_words(whole)} 0 0 0 0 0",
        f"L  0 2 -  3 -2 0  {_words(whole)}  0 0 0 0 0",
        f"R  0 0 0 0  b  1 -2 0  {_words(whole * [(1, 1, 1), (0.5, 1, 1)])}  2.6 0 0 0 0",
        f"R  1 0 0 0  l  4 -2 0  {_words(whole + [(3, 0, 0), (0, 0, 0)])}  2.6 0 0 0 0",
        "C  0  1 wall  1 wall  0 0 0 0 0",
        "C  1  30 double#bed  11 bed  0 0 0 0 0",
        "C  2  19 armchair  3 chair  0 0 0 0 0",
    ]
    for number, (name, box) in enumerate(BOXES.items()):
        points = z_up(corners(box))
        region, category = {"bed": (0, 1), "armchair": (1, 2), "shelf, tall": (-1, -1)}.get(name, (0, 0))
        axes = [(0.6, 0.8, 0), (-0.8, 0.6, 0)] if name == "armchair" else [(1, 0, 0), (0, 1, 0)]
        lines.append(f"O  {number} {region} {category}  {_words(points.mean(0), axes, np.ptp(points, 0) / 2)}  0 0 0")
    (folder / "room.house").write_text("\n".join(lines) + "\n")
    return write_scan(folder / "room.glb"), _ply_config(root, "mp3d", "house")


def gibson(root):
    folder = root / "gibson/room"
    write_ply(folder / "room_semantic.ply", [IDS[name] if name in FURNITURE else 0 for name in BOXES])
    objects = [
        {"id": IDS[name], "class_": name, "location": points.mean(0).tolist(), "size": np.ptp(points, 0).tolist()}
        for name, box in FURNITURE.items()
        for points in [z_up(corners(box))]
    ]
    write_json(folder / "room.scn", {"objects": objects, "rooms": []})
    return write_scan(folder / "room.glb"), _ply_config(root, "gibson", "scn")


def replica(root):
    folder = root / "replica/room"
    write_ply(folder / "mesh.ply", None, quads=True, labelled=False)
    write_ply(folder / "habitat/mesh_semantic.ply", list(IDS.values()), quads=True)
    objects = []
    for name, box in BOXES.items():
        points, is_turned = z_up(corners(box)), name == "armchair"
        points = points[:, [1, 0, 2]] * (1, -1, 1) if is_turned else points
        turn = [0, 0, 0.5**0.5, 0.5**0.5] if is_turned else [0, 0, 0, 1]
        abb = {"center": points.mean(0).tolist(), "sizes": np.ptp(points, 0).tolist()}
        oriented = {"abb": abb, "orientation": {"rotation": turn, "translation": [0, 0, 0]}}
        class_id = {"bed": 7, "armchair": 20, "shelf, tall": -1}.get(name, 93)
        objects.append({"id": IDS[name], "class_id": class_id, "oriented_bbox": oriented})
    classes = [{"id": 7, "name": "bed"}, {"id": 20, "name": "chair"}, {"id": 93, "name": "wall"}]
    write_json(folder / "habitat/info_semantic.json", {"classes": classes, "objects": objects})
    files = {"semantic_asset": "mesh_semantic.ply", "semantic_descriptor_filename": "info_semantic.json"}
    frame = _Z_UP | {"semantic_up": [0, 1, 0], "semantic_front": [0, 0, -1]}
    stage = write_json(folder / "habitat/room.stage_config.json", {"render_asset": "../mesh.ply", **files, **frame})
    config = {"stages": {"paths": {".json": ["*/habitat"]}}}
    return stage, write_json(root / "replica/replica.scene_dataset_config.json", config)


CUPBOARD = """<?xml version="1.0"?>
<robot name="cupboard">
  <link name="body">
    <inertial><origin xyz="0 0.1 0.05" rpy="0 0 0"/><mass value="9"/>{inertia}</inertial>
    <visual><origin xyz="0 0.4 0"/><geometry><mesh filename="body.glb" scale="1, 2, 1"/></geometry></visual>
  </link>
  <link name="door">
    <inertial><origin xyz="0.2 0 0"/><mass value="1"/>{inertia}</inertial>
    <visual><origin xyz="0.25 0 0" rpy="0.1 0 0.05"/><geometry><mesh filename="door.glb"/></geometry></visual>
  </link>
  <link name="drawer">
    <inertial><mass value="1"/>{inertia}</inertial>
    <visual><geometry><mesh filename="body.glb" scale="0.8 0.3 1"/></geometry></visual>
  </link>
  <joint name="slide" type="prismatic">
    <parent link="body"/><child link="drawer"/><origin xyz="0 0.9 0"/><axis xyz="0 0 1"/>
    <limit lower="0" upper="1" effort="1" velocity="1"/>
  </joint>
  <joint name="hinge" type="revolute">
    <parent link="body"/><child link="door"/><origin xyz="-0.25 0.4 0.27"/><axis xyz="0 1 0"/>
    <limit lower="-3" upper="3" effort="1" velocity="1"/>
  </joint>
</robot>
""".format(inertia='<inertia ixx="1" ixy="0" ixz="0" iyy="1" iyz="0" izz="1"/>')


def _turn(degrees, axis=(0, 1, 0)):
    return [math.cos(math.radians(degrees) / 2), *(math.sin(math.radians(degrees) / 2) * np.array(axis))]


def composed(root, lighting="no_lights", furnished=True, **cupboard_settings):
    folder = root / "flats"

    def textured(box, color):
        return corners(box), checks(color), None

    def write_object(name, shapes, nodes=None, material=None, **config):
        write_glb(folder / f"assets/{name}.glb", shapes, nodes, **material or {})
        write_json(
            folder / f"objects/{name[0]}/{name}.object_config.json",
            {"render_asset": f"../../assets/{name}.glb", **config},
        )

    write_glb(folder / "stages/shell.glb", [textured(box, COLORS[name]) for name, box in SHELL.items()])
    write_json(
        folder / "stages/shell.stage_config.json", {"render_asset": "shell.glb", "up": [0, 1, 0], "front": [0, 0, -1]}
    )
    chair = [textured((0, 0, 0, 0.5, 0.45, 0.5), (200, 60, 50)), textured((0, 0.45, 0, 0.5, 0.95, 0.1), (60, 90, 200))]
    write_object("chair", chair, semantic_id=3)
    write_object("chair_z_up", [(z_up(points), *rest) for points, *rest in chair], semantic_id=3, **_Z_UP)
    write_object("chair_turned", chair, semantic_id=4, front=[1, 0, 0], scale=[1.2, 1, 0.8], COM=[-0.1, 0.2, -0.3])
    write_object("chair_sideways", chair, semantic_id=4, up=[1, 0, 0], front=[0, -1, 0])
    leaning = [
        {"children": [1, 2], "rotation": [0, 0.38, 0, 0.925]},
        {"mesh": 0},
        {"mesh": 1, "translation": [0.7, 0, 0.2]},
    ]
    leaning[0]["rotation"] = (np.array(leaning[0]["rotation"]) / np.linalg.norm(leaning[0]["rotation"])).tolist()
    write_object("nested", chair, leaning, semantic_id=700)
    write_glb(folder / "assets/wide.glb", [textured((-0.5, 0, -0.5, 0.5, 1, 0.5), (9, 9, 9))])
    lamp = [textured((-0.1, 0, -0.1, 0.1, 1.6, 0.1), (240, 220, 90))]
    write_object("lamp", lamp, semantic_id=5, collision_asset="../../assets/wide.glb")
    inside_out = corners((0.6, 0, 0, 0, 0.9, 0.3))
    write_object("shade", [(inside_out, checks((90, 200, 120)), None)], material={"doubleSided": True}, semantic_id=6)
    write_glb(folder / "urdf/cupboard/body.glb", [textured((-0.25, -0.2, -0.25, 0.25, 0.2, 0.25), (150, 100, 60))])
    write_glb(folder / "urdf/cupboard/door.glb", [textured((-0.25, -0.35, -0.02, 0.25, 0.35, 0.02), (220, 200, 180))])
    (folder / "urdf/cupboard/cupboard.urdf").write_text(CUPBOARD)
    write_json(folder / "urdf/cupboard/cupboard.ao_config.json", {"urdf_filepath": "cupboard.urdf", "semantic_id": 8})

    def put(name, x, y, z, degrees=0, **more):
        return {
            "template_name": name,
            "translation": [x, y, z],
            "rotation": _turn(degrees),
            "motion_type": "STATIC",
            **more,
        }

    by_centre = {"translation_origin": "COM"}
    objects = [
        put("objects/c/chair", 0.62, -0.03, 0.63, 20),
        put("chair", 1.93, 0.61, 0.71, 100, uniform_scale=1.3, **by_centre),
        put("chair", 4.92, -0.03, 0.42, -15, non_uniform_scale=[-1.4, 1, 0.8]),
        put("chair_z_up", 5.31, 0.45, 2.03, 70, non_uniform_scale=[1, 1, 1.5], **by_centre),
        put("chair_turned", 0.91, 0.17, 3.92, 33, **by_centre),
        put("chair_sideways", 3.07, -0.03, 0.62),
        put("nested", 2.62, 0.45, 4.21, 10, **by_centre),
        put("lamp", 5.23, -0.03, 3.42, 45),
        put("shade", 0.21, -0.03, 2.12, 5),
        put("chair", 3.72, -0.03, 1.52, motion_type="DYNAMIC") | {"rotation": _turn(40, (0.6, 0, 0.8))},
        put("chair", 1.61, -0.03, 2.02, is_instance_visible=False),
    ]
    cupboard = put(
        "cupboard", 4.23, 0.09, 4.62, 170, uniform_scale=1.2, fixed_base=True, initial_joint_pose=[-0.9, 0.2]
    )
    scene = {
        "translation_origin": "asset_local",
        "stage_instance": {"template_name": "stages/shell"},
        "default_lighting": lighting,
        "object_instances": objects * furnished,
        "articulated_object_instances": [cupboard | {"motion_type": "DYNAMIC"} | cupboard_settings] * furnished,
        "semantic_scene_instance": "flat",
    }
    names = {3: "chair", 4: "stool", 5: "floor_lamp", 6: "lampshade", 8: "cupboard"}
    write_json(
        folder / "semantics/lexicon.json", {"classes": [{"id": id_, "name": name} for id_, name in names.items()]}
    )
    region = {"name": "den.001", "label": "den", "floor_height": -0.03, "extrusion_height": 2.6}
    region |= {"poly_loop": [[0, 0, 0], [0, 0, 5], [6, 0, 0]], "min_bounds": [0, -0.03, 0], "max_bounds": [6, 2.57, 5]}
    semantics = {"semantic_descriptor_filename": "lexicon.json", "region_annotations": [region]}
    write_json(folder / "semantics/flat.semantic_config.json", semantics)
    listed = {"stages": "stages", "objects": "objects/*", "articulated_objects": "urdf/*/", "scene_instances": "scenes"}
    listed["semantic_scene_descriptor_instances"] = "semantics"
    config = {section: {"paths": {".json": [pattern]}} for section, pattern in listed.items()}
    return write_json(folder / "scenes/flat.scene_instance.json", scene), write_json(
        folder / "flats.scene_dataset_config.json", config
    )


def composed_and_lit(root):
    # Habitat bakes articulated furniture without its scale, so the cupboard that is baked has none.
    return composed(root, lighting="", motion_type="STATIC", uniform_scale=1)


FORMATS = {
    write.__name__: write for write in (hm3d, hm3d_by_vertices, mp3d, gibson, replica, composed, composed_and_lit)
}
RECORDINGS = Path(__file__).with_name("recordings")
