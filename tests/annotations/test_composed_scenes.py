"""Finding a composed scene, what it reads, and what it says of a file that is damaged or missing."""

import json

import gymnasium
import numpy as np
import pytest

from annotations import annotated_scenes as scenes
from annotations.test_annotations import ROOT, SMALL, find, make, write_episodes
from navarena_gym.core.errors import DataNotFoundError, FileFormatError
from navarena_gym.core.protocols import Body
from navarena_gym.scenes.habitat.composed_scene import composed_scene
from navarena_gym.scenes.habitat.urdf import Solid
from navarena_gym.scenes.meshes.mesh_file import MeshFile


@pytest.fixture
def instance():
    return scenes.composed(ROOT)[0].absolute()


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_a_scene_instance_is_a_scene_of_ones_own(instance):
    env = gymnasium.make("NavArena/PointNav-v0", scene=instance, **SMALL).unwrapped
    env.reset(seed=0)
    assert env.observe_semantic()["labels"][5] == "floor_lamp"
    objects = env.observe_annotations().objects
    assert len(objects) == 12 and [one.category for one in objects[-2:]] == ["chair", "cupboard"]
    (lamp,) = (one for one in objects if one.category == "floor_lamp")
    np.testing.assert_allclose([lamp.box.center, lamp.box.sizes], [(5.23, 0.77, 3.42), (0.2, 1.6, 0.2)], atol=1e-5)
    assert (objects[0].region, lamp.region) == (0, None)


@pytest.mark.parametrize("config", ["data/scene_datasets/flats/flats.scene_dataset_config.json", "default"])
@pytest.mark.parametrize(
    "scene_id", ["flat", "data/scene_datasets/flats/scenes/flat", "flats/scenes/flat.scene_instance.json"]
)
def test_an_episode_may_name_it_as_habitat_allows(instance, scene_id, config):
    write_episodes((scene_id, config))
    assert 3 in make().reset()[0]["semantic"]


def test_an_episodes_config_chooses_among_scenes_of_one_name(instance):
    bare = json.loads(instance.read_text()) | {"object_instances": [], "articulated_object_instances": []}
    scenes.write_json(ROOT / "flats/bare" / instance.name, bare)
    content = json.loads(find("flats.scene_dataset_config.json").read_text())
    content["scene_instances"] = {"paths": {".json": ["bare"]}}
    write_episodes(("flat", scenes.write_json(ROOT / "flats/flats-bare.scene_dataset_config.json", content)))
    assert not make().reset()[0]["semantic"].any()


def test_each_asset_is_read_once(instance, monkeypatch):
    reads, parts = [], MeshFile.parts
    monkeypatch.setattr(MeshFile, "parts", lambda file, *how: reads.append(file.path.name) or parts(file, *how))
    mesh = composed_scene(instance, None).load_mesh(colored=True)
    assert len(reads) == len(set(reads)) == 10
    assert len(mesh.textures) == 20


def test_the_datasets_navmesh_is_used_and_a_moved_object_is_baked_anew(instance):
    before = composed_scene(instance, None).load_navmesh(Body())
    edit(instance, lambda content: content["object_instances"].pop(7))
    assert composed_scene(instance, None).load_navmesh(Body()).area > before.area + 1

    before.save(ROOT / "flats/navmeshes/flat.navmesh")
    edit(instance, lambda content: content.update(navmesh_instance="mine"))
    table = {"mine": "navmeshes/flat.navmesh"}
    edit(find("*.scene_dataset_config.json"), lambda content: content.update(navmesh_instances=table))
    assert composed_scene(instance, None).load_navmesh(Body()).digest == before.digest


@pytest.mark.parametrize("name", ["lamp.glb", "wide.glb", "lamp.object_config.json", "door.glb", "cupboard.urdf"])
def test_a_missing_file_is_named_and_never_left_out(navarena, instance, name):
    write_episodes(("flat", "flats/flats.scene_dataset_config.json"))
    find(name).unlink()
    with pytest.raises(DataNotFoundError, match=name):
        make(sensors=[]).reset()
    assert name in navarena("data", "check", "--data-root", "data", status=1).replace("\n", "")


@pytest.mark.parametrize("name", ["lamp.glb", "lamp.object_config.json", "shell.stage_config.json", "cupboard.urdf"])
def test_a_damaged_file_is_named(instance, name):
    path = find(name)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(FileFormatError, match=name):
        gymnasium.make("NavArena/PointNav-v0", scene=instance, **SMALL).reset()


@pytest.mark.parametrize(
    "change",
    [
        *({"translation": [1, 2]}, {"rotation": [0, 0, 0, 0]}, {"uniform_scale": "big"}, {"template_name": [7]}),
        *({"motion_type": "STATC"}, {"motion_type": 2}, {"translation_origin": "local"}, {"shader_type": "flatt"}),
        {"is_instance_visible": "false"},
    ],
)
def test_a_wrong_value_names_its_object(instance, change):
    edit(instance, lambda content: content["object_instances"][2].update(change))
    with pytest.raises(FileFormatError, match=r"flat\.scene_instance\.json.*object number 3"):
        composed_scene(instance, None).load_mesh(colored=False)


def test_a_missing_config_or_scene_is_named(instance):
    write_episodes(("other", "flats/flats.scene_dataset_config.json"))
    with pytest.raises(DataNotFoundError, match=r"other\.scene_instance\.json"):
        make()
    write_episodes(("flat", "flats/flats.scene_dataset_config.json"))
    find("*.scene_dataset_config.json").unlink()
    with pytest.raises(DataNotFoundError, match=r"flats\.scene_dataset_config\.json"):
        make()
    with pytest.raises(DataNotFoundError, match="no folder above it"):
        gymnasium.make("NavArena/PointNav-v0", scene=instance)


@pytest.mark.parametrize(
    ("solid", "volume"),
    [
        (Solid("box"), 1),
        (Solid("cylinder", 1, 2), 2 * np.pi),
        (Solid("sphere", 1), 4.19),
        (Solid("capsule", 1, 2), 10.47),
    ],
)
def test_a_solid_is_closed_and_faces_outward(solid, volume):
    part = solid.part()
    assert np.linalg.det(part.vertices[part.triangles]).sum() / 6 == pytest.approx(volume, rel=0.12)


def test_a_urdf_file_may_be_listed_in_place_of_its_config(instance):
    """ReplicaCAD lists its furniture so, and the configs beside those files do not name them."""
    expected = composed_scene(instance, None).content_digest()
    edit(find("cupboard.ao_config.json"), lambda content: content.pop("urdf_filepath"))
    listed = {"paths": {".urdf": ["urdf/*/"]}}
    edit(find("*.scene_dataset_config.json"), lambda content: content.update(articulated_objects=listed))
    assert composed_scene(instance, None).content_digest() == expected
