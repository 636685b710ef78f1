"""What a split of scans with Basis textures needs of the install, the cache and `data check`."""

import sys
import warnings

import gymnasium
import numpy as np
import pytest

import worlds
from navarena_gym.core.errors import MissingExtraError
from navarena_gym.simulators import drawables
from rendering.basis_textures import FOLDER
from scenes.mesh_builders import Gltf, encode

# In Z-up, it fills the view of an agent at the start of `worlds.episode`.
SCREEN = [(-30, -3, -10), (30, -3, -10), (0, -3, 30)]


def write_scan(path, image, **material):
    file = Gltf(SCREEN).textured(image)
    file.material["pbrMetallicRoughness"] |= material
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".navmesh").write_bytes(worlds.navmesh_bytes())
    file.save(path)


@pytest.fixture
def scans(data_root):
    pytest.importorskip("opengl_basisu")
    write_scan(data_root / "scene_datasets/demo/two.glb", (FOLDER / "flipped.basis").read_bytes())
    return data_root


def test_without_the_transcoder_make_and_check_say_so_and_depth_runs(scans, make_r2r, navarena, monkeypatch):
    monkeypatch.setitem(sys.modules, "opengl_basisu", None)
    with pytest.raises(MissingExtraError, match=r"two\.glb has Basis.*\[basis\]"):
        make_r2r(sensors=["rgb"])
    assert "[basis]" in navarena("data", "check", "--data-root", scans, status=1)
    assert make_r2r(sensors=["depth"]).reset(options={"episode_id": 1})[0]["depth"].any()


@pytest.mark.parametrize("kind", ["basis", "jpeg", "indices"])
def test_check_finds_damage_beyond_the_header(scans, navarena, kind):
    navarena("data", "check", "--data-root", scans)
    path = scans / "scene_datasets/demo/two.glb"
    if kind == "indices":
        file = Gltf(SCREEN)
        file.primitive["indices"] = file.accessor([0, 1, 7], "u2")
        file.save(path)
    else:
        noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
        whole = encode(noise, "JPEG") if kind == "jpeg" else (FOLDER / "plain.ktx2").read_bytes()
        write_scan(path, whole[:-100])
    assert "two.glb" in navarena("data", "check", "--data-root", scans, status=1)


def test_a_cache_that_is_too_small_is_reported_once_with_the_size_needed(scans, make_r2r, monkeypatch):
    drawables._warn_of_small_cache.cache_clear()
    monkeypatch.setattr(drawables, "disk_limit", lambda: 1000)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            make_r2r(sensors=["rgb"]).reset()
    (message,) = [str(one.message) for one in caught if "NAVARENA_DISK_GB" in str(one.message)]
    assert "These 2 scenes need about" in message


@pytest.mark.parametrize(
    ("release", "scene", "tinted"),
    [
        ("pointnav/mp3d/v1", "mp3d/a/a.glb", False),
        ("pointnav/hm3d/v1", "hm3d/val/00800-a/a.basis.glb", True),
        ("pointnav/hm3d/v1", "elsewhere/a.glb", True),
        ("pointnav/mine", "hm3d_v0.2/val/00800-a/a.basis.glb", True),
    ],
)
def test_a_texture_is_tinted_in_the_releases_of_habitat_0_2_and_later(tmp_path, release, scene, tinted):
    root = tmp_path / "my hm3d work"
    write_scan(
        root / "scene_datasets" / scene, encode(np.full((2, 2, 3), 200, np.uint8)), baseColorFactor=[1, 0.5, 0, 1]
    )
    worlds.write_split(root, "val", [worlds.episode(0, scene=scene)], release)
    arguments = {"data_root": root, "dataset": release.removeprefix("pointnav/"), "split": "val", "sensors": ["rgb"]}
    picture = gymnasium.make("NavArena/PointNav-v0", **arguments).reset()[0]["rgb"]
    np.testing.assert_allclose(picture[100, 100], (200, 100, 0) if tinted else (200, 200, 200), atol=1)
