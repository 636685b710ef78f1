"""Where a glTF file's node hierarchy puts each of its meshes."""

import graphlib
import itertools
from collections import defaultdict

import numpy as np

from navarena_gym.scenes.meshes.gltf_data import GltfData, Json

MAX_PLACEMENTS = 5_000_000

_AT_REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}


def mesh_placements(data: GltfData) -> dict[int, np.ndarray]:
    """For each mesh of the default scene, the (N, 4, 4) transforms of its copies."""
    nodes = data.json.get("nodes", [])
    if not nodes:
        return {index: np.eye(4)[None] for index in range(len(data.json.get("meshes", [])))}
    parents: dict[int, list[int]] = {index: [] for index in range(len(nodes))}
    for index, node in enumerate(nodes):
        for child in node.get("children", []):
            data.entry("nodes", child)
            parents[child].append(index)
    try:
        parents_first = list(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError as error:
        raise ValueError(f"its nodes form a cycle: {' > '.join(map(str, error.args[1][:10]))}") from None

    roots = _roots(data, parents)
    placed: dict[int, np.ndarray] = {}
    by_mesh = defaultdict(list)
    total = 0
    for index in parents_first:
        above = [placed[parent] for parent in parents[index] if parent in placed]
        if not above and index not in roots:
            continue
        node = nodes[index]
        instancing = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
        total += max(1, sum(map(len, above))) * max([1, *map(data.count, instancing.values())])
        if total > MAX_PLACEMENTS:
            raise ValueError(f"it places more than the limit of {MAX_PLACEMENTS:,} nodes")
        placed[index] = np.concatenate(above or [np.eye(4)[None]]) @ _local_transform(node)
        if "mesh" in node:
            copies = placed[index][:, None] @ _instance_transforms(data, instancing) if instancing else placed[index]
            by_mesh[node["mesh"]].append(copies.reshape(-1, 4, 4))
    return {mesh: np.concatenate(by_mesh[mesh]) for mesh in sorted(by_mesh)}


def nested_bounds(data: GltfData) -> np.ndarray:
    """Return the two corners of the box that Habitat gives the file `data`, and centres an object by.

    Each node's box holds the boxes of its children, and not only their triangles, so it grows where a node is turned.
    """

    def of_mesh(index: int) -> list[np.ndarray]:
        accessors = (primitive["attributes"].get("POSITION") for primitive in data.entry("meshes", index)["primitives"])
        return [data.array(accessor, 3) for accessor in accessors if accessor is not None]

    def of_node(index: int) -> list[np.ndarray]:
        node = data.entry("nodes", index)
        points = of_mesh(node["mesh"]) if "mesh" in node else []
        points += [box for child in node.get("children", []) for box in of_node(child)]
        return [moved_bounds(_bounds(points), _local_transform(node).reshape(4, 4))] if points else []

    nodes = data.json.get("nodes", [])
    parents: dict[int, list[int]] = {index: [] for index in range(len(nodes))}
    parents |= {child: [index] for index, node in enumerate(nodes) for child in node.get("children", [])}
    return _bounds([box for root in _roots(data, parents) for box in of_node(root)] or of_mesh(0))


def moved_bounds(bounds: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """Return the two corners of the box along the axes that holds the box `bounds` after `transform`."""
    return _bounds([np.array(list(itertools.product(*bounds.T))) @ transform[:3, :3].T + transform[:3, 3]])


def _bounds(groups: list[np.ndarray]) -> np.ndarray:
    points = np.concatenate(groups)
    return np.array([points.min(axis=0), points.max(axis=0)], float)


def _roots(data: GltfData, parents: dict[int, list[int]]) -> set[int]:
    if not data.json.get("scenes"):
        return {index for index, above in parents.items() if not above}
    roots = data.entry("scenes", data.json.get("scene", 0)).get("nodes", [])
    for root in roots:
        data.entry("nodes", root)
    return set(roots)


def _local_transform(node: Json) -> np.ndarray:
    if "matrix" in node:
        return np.array(node["matrix"], np.float64).reshape(4, 4).T
    if node.keys().isdisjoint(_AT_REST):
        return np.eye(4)
    return compose_transforms(*(np.array([node.get(key, rest)], np.float64) for key, rest in _AT_REST.items()))


def _instance_transforms(data: GltfData, attributes: Json) -> np.ndarray:
    given = {
        key: data.array(attributes[key.upper()], len(rest))
        for key, rest in _AT_REST.items()
        if key.upper() in attributes
    }
    count = max(map(len, given.values()), default=1)
    columns = [given[key] if key in given else np.tile(rest, (count, 1)) for key, rest in _AT_REST.items()]
    return compose_transforms(*(column.astype(np.float64) for column in columns))


def compose_transforms(translations: np.ndarray, rotations_xyzw: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return (N, 4, 4) transforms that apply `scales`, then `rotations_xyzw`, then `translations`."""
    x, y, z, w = (rotations_xyzw / np.maximum(np.linalg.norm(rotations_xyzw, axis=1, keepdims=True), 1e-30)).T
    zero = np.zeros_like(x)
    cross = np.stack([zero, -z, y, z, zero, -x, -y, x, zero], axis=1).reshape(-1, 3, 3)
    transforms = np.tile(np.eye(4), (len(x), 1, 1))
    transforms[:, :3, :3] = (np.eye(3) + 2 * (w[:, None, None] * cross + cross @ cross)) * scales[:, None, :]
    transforms[:, :3, 3] = translations
    return transforms
