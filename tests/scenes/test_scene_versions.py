"""A scene is the one that was named, as its files are now."""

import json
import shutil
from pathlib import Path

import gymnasium
import pytest
from PIL import Image

from navarena_gym.core.errors import DataNotFoundError
from navarena_gym.core.protocols import Body
from navarena_gym.datasets.scene_files import SceneFiles
from navarena_gym.scenes import kinds
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.scenes.meshes.mesh_file import MeshFile

FLATS = Path("flats")
CONFIG = "flats/flats.scene_dataset_config.json"


def write(name, content):
    (FLATS / name).parent.mkdir(parents=True, exist_ok=True)
    (FLATS / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return FLATS / name


def box(x, y, z, low=0):
    corners = "".join(f"v {a} {b} {c}\n" for a in (-x, x) for b in (low, y) for c in (-z, z))
    faces = ("1 2 4 3", "5 7 8 6", "1 5 6 2", "3 4 8 7", "1 3 7 5", "2 6 8 4")
    return corners + "vt 0 0\n" + "".join(f"f {face.replace(' ', '/1 ')}/1\n" for face in faces)


def paint(grey):
    Image.new("RGB", (2, 2), (grey,) * 3).save(FLATS / "stages/floor.png")


def urdf(size):
    shapes = f'<visual><geometry><box size="{size} 1 1"/></geometry></visual>'
    return (
        f'<robot><link name="a">{shapes}<visual><geometry><mesh filename="lid.obj"/></geometry></visual></link></robot>'
    )


def write_scene(name, *objects, **instance):
    placed = [{"template_name": one, "motion_type": "STATIC"} | instance for one in objects]
    chest = {"template_name": "chest", "translation": [1, 0.5, 1.2], "motion_type": "STATIC"}
    content = {"stage_instance": {"template_name": "floor"}, "object_instances": placed}
    return write(f"scenes/{name}.scene_instance.json", content | {"articulated_object_instances": [chest]})


@pytest.fixture(autouse=True)
def flats():
    sections = {name: {"paths": {".json": [name]}} for name in ("stages", "objects")}
    others = {
        "scene_instances": {"paths": {".json": ["scenes"]}},
        "articulated_objects": {"paths": {".urdf": ["urdf"]}},
    }
    write("flats.scene_dataset_config.json", sections | others)
    write("stages/floor.obj", "mtllib floor.mtl\nusemtl paint\n" + box(2, 0, 2, low=-0.1))
    write("stages/floor.mtl", "newmtl paint\nmap_Kd floor.png\n")
    paint(250)
    write("stages/floor.stage_config.json", {"render_asset": "floor.obj"})
    write("objects/armchair.obj", box(0.3, 1, 0.3))
    write("objects/armchair.object_config.json", {"render_asset": "armchair.obj"})
    write("urdf/chest.urdf", urdf(0.5))
    write("urdf/lid.obj", box(0.1, 0.1, 0.1))


def look_at(path):
    settings = {"sensors": ["rgb"], "rgb_size": (8, 8), "camera_tilt": -85, "hfov": 10}
    env = gymnasium.make("NavArena/PointNav-v0", scene=path, **settings).unwrapped
    return int(env.reset(seed=0)[0]["rgb"].mean()), env.navmesh.digest


@pytest.mark.parametrize(
    "edit",
    [
        lambda: write("objects/armchair.object_config.json", {"render_asset": "armchair.obj", "scale": [2, 1, 2]}),
        lambda: write("objects/armchair.obj", box(0.1, 1, 0.9)),
        lambda: write("urdf/chest.urdf", urdf(1.5)),
        lambda: write("urdf/lid.obj", box(0.9, 0.1, 0.1)),
        lambda: write("urdf/chest.ao_config.json", {"uniform_scale": 1.5}),
        lambda: write("stages/floor.mtl", "newmtl paint\nKd 0.1 0.1 0.1\n"),
        lambda: paint(40),
    ],
)
def test_a_new_environment_sees_an_edit_to_any_file_of_a_composed_scene(edit):
    path = write_scene("flat", "armchair")
    before = look_at(path)
    edit()
    shutil.copytree(FLATS, "copy")
    assert before != look_at(path) == look_at("copy/scenes/flat.scene_instance.json")


def test_a_new_environment_sees_an_edit_to_a_meshs_texture():
    before = look_at(FLATS / "stages/floor.obj")[0]
    paint(40)
    assert look_at(FLATS / "stages/floor.obj")[0] < before / 2


def test_a_new_environment_sees_an_edit_to_a_gltf_buffer():
    def write_gltf(half_width, only_buffer):
        write_glb(MeshFile(write("box.obj", box(half_width, 0, 2, low=-0.1))).load(False), Path("box.glb"))
        data = Path("box.glb").read_bytes()
        end = 20 + int.from_bytes(data[12:16], "little")
        content = json.loads(data[20:end])
        content["buffers"][0]["uri"] = "box.bin"
        (FLATS / "box.bin").write_bytes(data[end + 8 :])
        return FLATS / "box.gltf" if only_buffer else write("box.gltf", content)

    assert look_at(write_gltf(2, only_buffer=False)) != look_at(write_gltf(3, only_buffer=True))


def test_an_unchanged_scene_is_the_same_before_and_after_it_is_read():
    write_scene("flat", "armchair")
    first = SceneFiles([Path.cwd()])("flat", CONFIG)
    first.load_mesh(colored=True)
    assert SceneFiles([Path.cwd()])("flat", CONFIG) == first


def test_a_scene_that_is_added_later_is_found():
    write_scene("one")
    SceneFiles([Path.cwd()])("one", CONFIG)
    write_scene("two")
    assert SceneFiles([Path.cwd()])("two", CONFIG).name.endswith("two.scene_instance.json")


@pytest.mark.parametrize(
    ("present", "missing"), [("apt_10", "apt_1"), ("big_apt", "apt"), ("apt.v2", "apt"), ("apt", "scenes")]
)
def test_a_missing_scene_is_not_taken_for_another(present, missing):
    write_scene(present)
    with pytest.raises(DataNotFoundError, match=missing):
        SceneFiles([Path.cwd()])(missing, CONFIG)


def test_a_missing_scene_is_not_taken_for_its_empty_stage():
    write("stages/7.stage_config.json", {"render_asset": "floor.obj"})
    write_scene("7")
    with pytest.raises(DataNotFoundError, match=r"floor\.scene_instance\.json"):
        SceneFiles([Path.cwd()])("floor", CONFIG)
    assert SceneFiles([Path.cwd()])("floor.stage_config.json", CONFIG).section == "stages"


def test_stages_of_one_name_are_known_by_their_folders():
    for room in ("room_1", "room_10"):
        write(f"{room}/habitat/replica_stage.stage_config.json", {"render_asset": "../../stages/floor.obj"})
    write("flats.scene_dataset_config.json", {"stages": {"paths": {".json": ["*/habitat"]}}})
    assert Path(SceneFiles([Path.cwd()])("room_1", CONFIG).name).parts[-3] == "room_1"


@pytest.mark.parametrize("name", ["chair", "arm", "objects", "cts/armchair"])
def test_a_missing_object_is_not_taken_for_another(name):
    with pytest.raises(DataNotFoundError, match=name):
        look_at(write_scene("flat", name))


@pytest.mark.parametrize(
    ("name", "instance"),
    [
        ("objects/ArmChair", {"motion_type": " static "}),
        ("objects\\armchair.object_config.json", {"rotation": None, "translation_origin": "UNKNOWN"}),
        (7, {}),
    ],
)
def test_an_object_may_be_written_in_other_ways(name, instance):
    write("objects/7.object_config.json", {"render_asset": "armchair.obj", "semantic_id": "3", "scale": None})
    assert look_at(write_scene("other", name, **instance))[1] == look_at(write_scene("flat", "armchair"))[1]


def test_a_new_kind_of_scene_is_one_function_in_the_list(monkeypatch):
    def open_seed(request):
        return HouseScene.named(request.path.read_text()) if request.path.suffix == ".seed" else None

    monkeypatch.setattr(kinds, "KINDS", [open_seed, *kinds.KINDS])
    assert look_at(write("flat.seed", "house-0-0-0"))[1] == HouseScene.named("house-0-0-0").load_navmesh(Body()).digest


def test_a_composed_scene_changes_with_the_navmesh_that_is_chosen_for_it():
    files = {"own_scenes": {"a": write_scene("flat").absolute()}, "navmesh_path": write("a.navmesh", "old").absolute()}
    before = SceneFiles([], **files)("flat")
    write("a.navmesh", "newer")
    assert SceneFiles([], **files)("flat") != before


def test_endings_may_be_in_capitals():
    path = write_scene("flat", "armchair")
    before = look_at(path)
    (FLATS / "objects/armchair.object_config.json").rename(FLATS / "objects/armchair.object_config.JSON")
    assert look_at(path.rename(path.with_suffix(".JSON"))) == before
