"""Annotated and composed scenes, against recordings of habitat-sim 0.3.3."""

import json
from pathlib import Path

import numpy as np
import pytest

from annotations.annotated_scenes import EYES, FORMATS, RECORDINGS, SIZE
from navarena_gym import Protocol
from navarena_gym.datasets.scene_files import SceneFiles
from navarena_gym.rendering.camera import Camera
from navarena_gym.simulators.native import NativeSimulator

OBJECTNAV_BODY = Protocol(body_height=0.88, body_radius=0.18)
SCANS_WITH_TEXTURES = ["hm3d", "hm3d_by_vertices", "mp3d", "gibson"]
DEPTH_TOLERANCE, DEPTH_SHARE = 0.01, 0.998  # The limits of the parity check: 0.1% of a range of 10 m.


def open_scene(name, with_config=True):
    root = Path("scene_datasets").absolute()
    scene, config = (path.relative_to(root).as_posix() for path in FORMATS[name](root))
    return SceneFiles([root], checked=False)(scene, f"./data/scene_datasets/{config}" if with_config else None)


def draw(scene, gpu_id=None):
    simulator = NativeSimulator(1, OBJECTNAV_BODY, gpu_id)
    simulator.place(0, scene, (3, 0, 2.6), 0, np.zeros((0, 3), np.float32))
    camera = Camera(*SIZE, 90, rgb=True, depth=True, semantic=True)
    return simulator.draw(np.zeros(len(EYES), int), np.array(EYES), [camera])[0]


def with_origin(bounds):
    """Habitat 0.3.3 grows an object's `aabb` from the origin, and not from its first corner."""
    return np.minimum(bounds[0], 0), np.maximum(bounds[1], 0)


def recording(name):
    with np.load(RECORDINGS / f"{name}.npz") as stored:
        return dict(stored) | {"contents": json.loads(stored["contents"].item())}


@pytest.mark.parametrize("with_config", [True, False], ids=["by its config", "by its files"])
@pytest.mark.parametrize("name", FORMATS)
def test_pictures_and_floor_are_habitats(name, with_config):
    scene, habitats = open_scene(name, with_config), recording(name)
    frames = draw(scene)
    if name == "replica":  # Habitat 0.3.3 leaves a PLY stage on its side, but not its ids. This is the same room.
        habitats |= {key: recording("mp3d")[key] for key in ("depth_in_mm", "area")}
    is_close = np.abs(frames.depth[..., 0] - habitats["depth_in_mm"] / 1000) < DEPTH_TOLERANCE
    assert is_close.mean(axis=(1, 2)).min() >= DEPTH_SHARE
    assert (frames.semantic[..., 0] == habitats["semantic"]).mean(axis=(1, 2)).min() >= 0.99
    assert set(np.unique(frames.semantic)) == set(np.unique(habitats["semantic"]))
    assert scene.load_navmesh(OBJECTNAV_BODY.navmesh_body).area == pytest.approx(habitats["area"], rel=0.01)
    if name in SCANS_WITH_TEXTURES:
        assert 10 * np.log10(255**2 / np.square(frames.rgb - habitats["rgb"].astype(float)).mean()) > 35
    elif name != "replica":
        assert np.abs(frames.rgb - habitats["rgb"].astype(float)).mean() < 4


@pytest.mark.parametrize("name", [*SCANS_WITH_TEXTURES, "replica"])
def test_objects_regions_and_boxes_are_habitats(name):
    ours, habitats = open_scene(name).annotations(), recording(name)["contents"]
    assert [(one.semantic_id, one.category, one.category_id) for one in ours.objects] == [
        (one["semantic_id"], one["category"], one["category_id"]) for one in habitats["objects"]
    ]
    for one, theirs in zip(ours.objects, habitats["objects"]):
        assert one.region == (theirs["region"] and int(theirs["region"].rpartition("_")[2]))
        box = [one.box.center, one.box.sizes, *with_origin(one.box.bounds)] if one.box else np.zeros((4, 3))
        np.testing.assert_allclose(box, [theirs["center"], theirs["sizes"], *theirs["bounds"]], atol=1e-4)
    assert [region.category for region in ours.regions] == [region["category"] for region in habitats["regions"]]
    if name.startswith("hm3d"):  # Habitat gives its regions no box, so each is held to its objects there.
        boxes = {one["id"]: np.add(one["center"], np.outer([-0.5, 0.5], one["sizes"])) for one in habitats["objects"]}
        for region in habitats["regions"]:
            corners = [corner for one in region["objects"] if np.ptp(boxes[one]) for corner in boxes[one]]
            region["bounds"] = [np.min(corners, axis=0), np.max(corners, axis=0)] if corners else region["bounds"]
    for part, theirs in zip((*ours.regions, *ours.levels), habitats["regions"] + habitats["levels"], strict=True):
        np.testing.assert_allclose(part.box.bounds if part.box else np.zeros((2, 3)), theirs["bounds"], atol=1e-4)
