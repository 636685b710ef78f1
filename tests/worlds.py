"""Tiny worlds drawn as text, with their navmesh, mesh and episode files.

Each character is a square metre: column c and row r cover x from c to c + 1 and z from r to r + 1. "#" is a wall.
"""

import gzip
import json
import struct

import numpy as np

from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.scenes.meshes.mesh import Mesh

# Two arms joined at the far end, and a closet that cannot be reached.
HORSESHOE = (
    "#######",
    "#...###",
    "#.#.###",
    "#.#.#.#",
    "#.#.###",
    "#######",
)
VOCABULARY = ["<pad>", "<unk>", "walk", "ahead", "."]
WEST_WALL, EAST_WALL, OTHER_SURFACES = (200, 0, 0), (0, 0, 200), (90, 90, 90)
_CORNERS = ((0, 0), (0, 1), (1, 1), (1, 0))
_ACROSS_EDGES = ((-1, 0), (0, 1), (1, 0), (0, -1))


def _open_cells(rows):
    return [(x, z) for z, row in enumerate(rows) for x, mark in enumerate(row) if mark != "#"]


def navmesh_bytes(rows=HORSESHOE, version=1):
    """One square polygon a cell, packed without the code under test."""
    cells = _open_cells(rows)
    count = len(cells)
    tile = struct.pack("<4s14i10f", b"VAND", 7, 0, 0, 0, 0, count, 4 * count, 4 * count, count, 0, 2 * count, 0, 0,
                       count, 1.5, 0.1, 0.2, 0, 0, 0, len(rows[0]), 1, len(rows), 20)  # fmt: skip
    tile += np.array([(x + dx, 0, z + dz) for x, z in cells for dx, dz in _CORNERS], "<f4").tobytes()
    for index, (x, z) in enumerate(cells):
        across = [cells.index((x + dx, z + dz)) + 1 if (x + dx, z + dz) in cells else 0 for dx, dz in _ACROSS_EDGES]
        tile += struct.pack("<I13H2B", 0, *range(4 * index, 4 * index + 4), 0, 0, *across, 0, 0, 1, 4, 0)
    tile += bytes(12 * 4 * count)  # Room for the links that Habitat makes.
    tile += b"".join(struct.pack("<2I2B2x", 0, 2 * index, 0, 2) for index in range(count))
    tile += bytes([0, 1, 2, 0b000101, 0, 2, 3, 0b010100]) * count
    settings = struct.pack("<13f4B", 0.04, 0.1, 1.5, 0.1, 0.2, 45, 20, 20, 12, 1.3, 6, 6, 1, 1, 1, 1, 0)
    header = struct.pack("<4s2i5f2i", b"TESM", version, 1, 0, 0, 0, len(rows[0]), len(rows), 1, count)
    return header + settings * (version == 2) + struct.pack("<Ii", 1 << 12, len(tile)) + tile


def navmesh(rows=HORSESHOE):
    return NavMesh(navmesh_bytes(rows))


def mesh(rows=HORSESHOE, height=3):
    """Floor, ceiling and walls, all facing inward."""
    cells, quads, colors = _open_cells(rows), [], []
    for x, z in cells:
        floor = [(x + dx, 0, z + dz) for dx, dz in _CORNERS]
        ceiling = [(x + dx, height, z + dz) for dx, dz in _CORNERS]
        quads += [floor, ceiling[::-1]]
        colors += [OTHER_SURFACES] * 2
        for edge, (dx, dz) in enumerate(_ACROSS_EDGES):
            if (x + dx, z + dz) not in cells:
                quads.append([floor[edge], ceiling[edge], ceiling[(edge + 1) % 4], floor[(edge + 1) % 4]])
                colors.append({-1: WEST_WALL, 0: OTHER_SURFACES, 1: EAST_WALL}[dx])
    triangles = (4 * np.arange(len(quads))[:, None] + [0, 1, 2, 0, 2, 3]).reshape(-1, 3).astype(np.int32)
    return Mesh(np.array(quads, np.float32).reshape(-1, 3), triangles, colors=np.repeat(np.uint8(colors), 4, axis=0))


def episode(episode_id, start=(1.5, 0, 4.5), goal=(3.5, 0, 4.5), scene="demo/one.glb", **fields):
    """By default, from the end of one arm, facing along it, to the end of the other."""
    return {
        "episode_id": episode_id,
        "scene_id": scene,
        "start_position": list(map(float, start)),
        "start_rotation": [0.0, 0.0, 0.0, 1.0],
        "goals": goal and [{"position": list(goal), "radius": 3.0}],
        "instruction": {"instruction_text": "Walk ahead.", "instruction_tokens": [2, 3, 4, 0]},
        **fields,
    }


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = json.dumps(content).encode()
    path.write_bytes(gzip.compress(data) if path.suffix.lower() == ".gz" else data)
    return path


def write_split(root, split, episodes, release="R2R_VLNCE_v1-3_preprocessed", ground_truth=None):
    folder = root / "datasets" / release / split
    if ground_truth:
        write_json(folder / f"{split}_gt.json.gz", ground_truth)
    content = {"episodes": episodes, "instruction_vocab": {"word_list": VOCABULARY}}
    return write_json(folder / f"{split}.json.gz", content)


def write_data_folder(root):
    """Two scenes, and an R2R-CE `val_unseen` of six episodes that alternate between them."""
    scenes = ("demo/one.glb", "demo/two.glb")
    for scene in scenes:
        path = root / "scene_datasets" / scene
        write_glb(mesh(), path)
        path.with_suffix(".navmesh").write_bytes(navmesh_bytes())
    walk = {"locations": [[1.5, 0, 4.5], [1.5, 0, 4.25], [1.5, 0, 4.0]], "actions": [1, 1, 0]}
    episodes = [episode(number, scene=scenes[number % 2]) for number in range(6)]
    write_split(root, "val_unseen", episodes, ground_truth={str(number): walk for number in range(6)})
    return root
