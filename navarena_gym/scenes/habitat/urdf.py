"""Poses the links of an articulated object's URDF file, and builds its simple shapes. Nothing moves afterwards."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from navarena_gym.scenes.habitat.frames import NO_TURN, ORIGIN, UNSCALED, Vector, numbers, transform_of
from navarena_gym.scenes.meshes.parts import Part
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.file_versions import note_named_files

_BOX_FACES = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))


class Solid(NamedTuple):
    """A shape around the origin.

    Attributes:
        kind: `box`, whose sides are 1, or `sphere`, `cylinder`, `capsule` or `cone`, which lie along Z.
        radius: That of a round one.
        length: The length of its straight part.
        sides: How many a round one has. Habitat's cylinder has the default.
        rings: How many bands make up each of its ends.
    """

    kind: str
    radius: float = 0.0
    length: float = 0.0
    sides: int = 12
    rings: int = 3

    def part(self) -> Part:
        """Return its triangles."""
        if self.kind == "box":
            corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
            return _of_quads(
                corners[np.ravel(_BOX_FACES)], np.arange(24).reshape(6, 4)
            )  # So that its edges stay sharp.
        rises = np.linspace(0, np.pi / 2, self.rings + 1)
        bulge = 0 if self.kind in ("cylinder", "cone") else self.radius
        radii, heights = self.radius * np.cos(rises), self.length / 2 + bulge * np.sin(rises)
        radii = np.append(radii[::-1], radii * (self.kind != "cone"))[:, None]
        heights = np.append(-heights[::-1], heights)[:, None]
        turns = np.arange(self.sides) * 2 * np.pi / self.sides
        rings = np.stack(np.broadcast_arrays(radii * np.cos(turns), radii * np.sin(turns), heights), axis=2)
        here = np.arange(rings[..., 0].size).reshape(-1, self.sides)
        onward = np.roll(here, -1, axis=1)
        quads = np.stack([here[:-1], onward[:-1], onward[1:], here[1:]], axis=2)
        return _of_quads(rings.reshape(-1, 3), quads.reshape(-1, 4))


class Visual(NamedTuple):
    """One shape of one link.

    Attributes:
        shape: Its mesh file, or the solid that it is.
        transform: From the shape's frame to that of the root link's centre of mass, where Habitat places the object.
        color: The colour that the URDF gives it in place of its own, or None.
    """

    shape: Path | Solid
    transform: np.ndarray
    color: Vector | None


def read_visuals(
    path: Path, joint_positions: Sequence[float], in_file_order: bool = False, scale: float = 1.0
) -> list[Visual]:
    """Return what can be seen of an articulated object, at `scale` times its size.

    `joint_positions` are radians or metres for its first joints that move, and xyzw for a spherical one. The rest are
    0, and how far a joint has slid is not scaled. They go by the order of the file's links, or else depth first from
    the root and by name among the joints of one link.
    """
    with while_reading(path):
        robot = ElementTree.fromstring(path.read_bytes().lstrip())
        links = {link.attrib["name"]: link for link in robot.findall("link")}
        joints = sorted(robot.findall("joint"), key=lambda joint: joint.attrib["name"])
        roots = links.keys() - {_link_name(joint, "child") for joint in joints}
        if len(roots) != 1 or len(joints) != len(links) - 1:
            raise ValueError("its links and joints must form one tree")
        (root,) = roots
        tree = list(_depth_first(root, joints))
        places = {name: place for place, name in enumerate(links)}
        order = sorted(tree, key=lambda joint: places[_link_name(joint, "child")]) if in_file_order else tree
        positions = iter(joint_positions)
        motions = {joint: _motion(joint, positions, scale) for joint in order}

        poses = {root: transform_of(scale=(scale,) * 3) @ np.linalg.inv(_origin(links[root].find("inertial")))}
        for joint in tree:
            poses[_link_name(joint, "child")] = poses[_link_name(joint, "parent")] @ _origin(joint) @ motions[joint]
        colors = {material.get("name"): _color(material) for material in robot.iter("material") if _color(material)}
        visuals = []
        for name, pose in poses.items():
            for visual in links[name].findall("visual"):
                shape, size = _shape(path, _child(visual, "geometry"))
                note_named_files(path, shape if isinstance(shape, Path) else None)
                material = visual.find("material")
                color = None if material is None else _color(material) or colors.get(material.get("name"))
                visuals.append(Visual(shape, pose @ _origin(visual) @ transform_of(scale=size), color))
        return visuals


def _child(element: ElementTree.Element, tag: str) -> ElementTree.Element:
    if (child := element.find(tag)) is None:
        raise ValueError(f"the {element.tag} {element.get('name', '')} has no <{tag}>")
    return child


def _link_name(joint: ElementTree.Element, role: str) -> str:
    return _child(joint, role).attrib["link"]


def _depth_first(link: str, joints: list[ElementTree.Element]) -> Iterator[ElementTree.Element]:
    for joint in joints:
        if _link_name(joint, "parent") == link:
            yield joint
            yield from _depth_first(_link_name(joint, "child"), joints)


def _vector(element: ElementTree.Element | None, name: str, default: Vector) -> Vector:
    text = None if element is None else element.get(name)
    # ReplicaCAD has commas between some numbers.
    return default if text is None else numbers(name, list(map(float, text.replace(",", " ").split())), len(default))


def _turn(axis: Vector, angle: float) -> np.ndarray:
    return transform_of(rotation_wxyz=(math.cos(angle / 2), *(math.sin(angle / 2) * np.array(axis))))


def _origin(element: ElementTree.Element | None) -> np.ndarray:
    origin = None if element is None else element.find("origin")
    roll, pitch, yaw = _vector(origin, "rpy", ORIGIN)
    turns = _turn((0, 0, 1), yaw) @ _turn((0, 1, 0), pitch) @ _turn((1, 0, 0), roll)
    return transform_of(_vector(origin, "xyz", ORIGIN)) @ turns


def _motion(joint: ElementTree.Element, positions: Iterator[float], scale: float) -> np.ndarray:
    kind = joint.attrib["type"]
    if kind == "fixed":
        return np.eye(4)
    if kind == "spherical":
        x, y, z, w = (next(positions, rest) for rest in (*NO_TURN[1:], NO_TURN[0]))
        return transform_of(rotation_wxyz=(w, x, y, z))
    if kind not in ("revolute", "continuous", "prismatic"):
        raise ValueError(f"the joint {joint.attrib['name']} is {kind}, which is not read")
    axis, position = np.array(_vector(joint.find("axis"), "xyz", (1.0, 0.0, 0.0))), next(positions, 0.0)
    axis /= np.linalg.norm(axis) or 1
    return transform_of(tuple(position / scale * axis)) if kind == "prismatic" else _turn(tuple(axis), position)


def _color(material: ElementTree.Element) -> Vector | None:
    color = material.find("color")
    return None if color is None else _vector(color, "rgba", (1.0, 1.0, 1.0, 1.0))[:3]


def _shape(path: Path, geometry: ElementTree.Element) -> tuple[Path | Solid, Vector]:
    (shape,) = geometry
    if shape.tag == "mesh":
        name = shape.attrib["filename"].removeprefix("package://").removeprefix("file://")
        return path.parent / name, _vector(shape, "scale", UNSCALED)
    if shape.tag == "box":
        return Solid("box"), _vector(shape, "size", UNSCALED)
    if shape.tag in ("sphere", "cylinder", "capsule"):
        sizes = shape.attrib["radius"], shape.get("length", "0")
        radius, length = numbers("a radius and a length", [float(size) for size in sizes], 2)
        return Solid(shape.tag, radius, length), UNSCALED
    raise ValueError(f"it has a {shape.tag}, which is not drawn")


def _of_quads(vertices: np.ndarray, quads: np.ndarray) -> Part:
    return Part(vertices, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))
