import json
import shlex
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image

from captures import blob, disturbed, recovery, true_map
from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.datasets.episode import Episode
from navarena_gym.forge.scene import scene_id_of
from navarena_gym.scenes.annotations import SceneObject, read_labels, write_labels
from navarena_gym.scenes.maps.ros_map import read_ros_map
from navarena_gym.scenes.splats.files import read_splats, write_ply, write_splat
from navarena_gym.storage.locks import lock_output

HOUSE = "house-7-0-0"
STEP = """
from navarena_gym.forge import ProcessingStep, StepRegistry
@StepRegistry.register("count_splats")
class CountSplats(ProcessingStep):
    def validate(self, capture):
        return not self.params.get("refuse")
    def process(self, capture):
        self.text = f"{self.params['label']} {len(capture.splats)}"
    def save(self, capture):
        (capture.folder / "count.txt").write_text(self.text)
"""


def scenes():
    return sorted(Path("data/assets").glob("*/*"))


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text("utf-8"))


def test_a_disturbed_house_goes_through_forge_generate_and_eval(navarena):
    navarena("data", "splats", HOUSE, "--count", 300_000, "--output-dir", "raw")
    source, labels = Path("raw", HOUSE, "source.ply"), Path("raw", HOUSE, "labels.json")
    capture, objects = disturbed(read_splats(source)), read_labels(labels)
    write_ply(capture.splats, source)
    write_labels((one.transformed(capture.matrix) for one in objects), labels)
    before = source.read_bytes()

    navarena("forge", "raw")
    (folder,) = scenes()
    navarena("generate", "--scene", f"captures/{folder.name}", "--num-episodes", 100)
    oracle = ["--agent-class", "Oracle", "--track", "full"]
    navarena(
        "eval",
        "--env",
        "NavArena/PointNav-Splat-v0",
        "--dataset",
        "navarena_dataset_v1",
        *oracle,
        "--output-dir",
        "out",
    )

    assert source.read_bytes() == before == (folder / "source.ply").read_bytes()
    to_aligned = np.array(manifest_of(folder)["processing"]["extrinsic_matrix"]) @ capture.matrix
    grid = read_ros_map(folder / "nav_map.yaml", folder / "nav_mask.png")
    degrees, metres, overlap = recovery(true_map(HOUSE), grid, to_aligned)
    assert degrees < 1 and metres < 0.03 and overlap > 0.9
    results = json.loads(Path("out/results.json").read_text())
    assert results["episodes"] == 100 and results["metrics"]["success"]["mean"] >= 0.98
    heights = [[one.position[2] for one in each] for each in (read_labels(folder / "labels.json"), objects)]
    assert heights[0] == pytest.approx(heights[1], abs=0.03)
    output = navarena("generate", "--scene", folder, "--task", "objectnav", "--num-episodes", 10)
    navarena("eval", *shlex.split(output.splitlines()[-1]), *oracle, "--output-dir", "objects")
    assert json.loads(Path("objects/results.json").read_text())["metrics"]["success"]["mean"] == 1


@pytest.mark.parametrize("degrees", [(0, 0, 0), (90, 0, 0), (180, 0, 0), (-100, 30, 10)], ids=str)
def test_the_floor_is_found_whichever_way_up_the_capture_lies(navarena, room, degrees):
    capture = disturbed(room, degrees)
    write_ply(capture.splats, Path("room.ply"))
    navarena("forge", "room.ply")
    to_aligned = np.array(manifest_of(scenes()[0])["processing"]["extrinsic_matrix"]) @ capture.matrix
    assert to_aligned[2] == pytest.approx([0, 0, 1, 0], abs=0.005)


def test_a_scene_follows_the_asset_format_and_can_be_walked_and_seen(navarena, capture):
    navarena("forge", capture, "--source-dataset", "mine", "--source-subset", "a")
    (folder,) = scenes()
    manifest = manifest_of(folder)
    assert (
        (folder.parent.name, folder.name) == ("mine", scene_id_of("mine", "客厅 1")) == ("mine", manifest["scene_id"])
    )
    assert manifest["source"]["original_name"] == "客厅 1" and manifest["files"]["labels"] is None
    assert {*filter(None, manifest["files"].values()), "manifest.json", "preview.png"} == {
        file.name for file in folder.iterdir()
    }
    assert [step["status"] for step in manifest["processing"]["steps"]] == ["success"] * 4
    assert (folder / "nav_map.pgm").read_bytes().startswith(b"P5") and 32 < manifest["nav_region"]["area_m2"] < 35
    assert list(Image.open(folder / "nav_mask.png").size) == manifest["map_info"]["size"]
    assert np.ptp(np.asarray(Image.open(folder / "preview.png"))[:, :600]) > 100
    env = gymnasium.make("NavArena/PointNav-Splat-v0", scene=folder, rgb_size=(32, 32), depth_size=(32, 32)).unwrapped
    env.reset(options={"episode": Episode("0", "", (4.0, 0, 4.5), (0, 0, 0, 1), np.float32([[4, 0, 2]]))})
    assert env.observe()["depth"][16, 16, 0] == pytest.approx(4.5, abs=0.03)
    assert f"mine/{folder.name}/pointnav" in navarena("generate", "--scene", "客厅 1", "--num-episodes", 1)


def test_scene_ids_are_navarenas():
    assert [scene_id_of("InteriorGS", name) for name in ("0001_839920", "scene_001")] == ["05a29525", "75048eb9"]


def test_a_collision_of_ids_gives_a_longer_one(navarena, capture):
    taken = Path("data/assets/captures", scene_id_of("captures", capture.stem))
    taken.mkdir(parents=True)
    (taken / "manifest.json").write_text('{"schema_version": "1.0", "source": {"original_name": "other"}}')
    navarena("forge", capture)
    assert [len(folder.name) for folder in scenes()] == [8, 12]


def test_finished_scenes_are_skipped_and_forcing_keeps_what_the_user_added(navarena, capture, room):
    navarena("forge", capture)
    (folder,) = scenes()
    (folder / "labels.json").write_text('{"labels": []}')
    written = (folder / "aligned.ply").stat().st_mtime_ns
    assert "already forged" in navarena("forge", capture) and (folder / "aligned.ply").stat().st_mtime_ns == written
    write_ply(room.take(slice(1, None)), capture)
    assert "--force" in navarena("forge", capture, status=1)
    navarena("forge", capture, "--force")
    assert scenes() == [folder] and manifest_of(folder)["files"]["labels"] == "labels.json"
    assert len(read_splats(folder / "aligned.ply")) == len(room) - 1


def test_other_settings_for_a_finished_scene_are_pointed_out(navarena, capture):
    assert "up being nearest to z" in navarena("forge", capture) and "--force" not in navarena("forge", capture)
    assert "other settings: pass --force" in navarena("forge", capture, "--param", "coordinate_normalize.scale=2")


def test_labels_keep_their_edits_and_their_places_when_forged_again(navarena, room):
    def labels_in(folder):
        return [(one.category, round(one.position[2], 1)) for one in read_labels(folder / "labels.json")]

    capture = disturbed(room)
    write_ply(capture.splats, Path("raw/room.ply"))
    table = SceneObject("0", "table", np.array([1, -1, 0.4]), None, {}).transformed(capture.matrix)
    write_labels([table], Path("raw/labels.json"))
    navarena("forge", "raw")
    (folder,) = scenes()
    write_labels([table._replace(category="bench")], Path("raw/labels.json"))
    navarena("forge", "raw", "--force")
    assert labels_in(folder) == [("bench", 0.4)]
    (folder / "labels.json").write_text((folder / "labels.json").read_text().replace("bench", "desk"))
    navarena("forge", "raw", "--force", "--param", "coordinate_normalize.scale=2")
    assert labels_in(folder) == [("desk", 0.8)]
    navarena("forge", folder, "--source-dataset", "copies")
    assert labels_in(scenes()[1]) == [("desk", 0.4)]


def test_training_folders_give_their_names_and_their_last_iteration(navarena, room):
    for name, iteration, count in (("kitchen", 7000, 10), ("kitchen", 30000, None), ("office", 30000, -1)):
        write_ply(room.take(slice(count)), Path(f"models/{name}/point_cloud/iteration_{iteration}/point_cloud.ply"))
    Path("models/kitchen/input.ply").touch()
    navarena("forge", "models")
    assert {manifest_of(folder)["source"]["original_name"] for folder in scenes()} == {"kitchen", "office"}
    assert "office: already" in navarena("forge", "models/office/point_cloud/iteration_30000/point_cloud.ply")
    write_ply(room, Path("office.ply"))
    assert "would be one scene" in navarena("forge", "models", "office.ply", "--force", status=1)


def test_each_bad_capture_is_named_leaves_nothing_and_stops_no_other(navarena, capture, room):
    raw, data, rng = capture.parent, capture.read_bytes(), np.random.default_rng(0)
    (raw / "a truncated.ply").write_bytes(data[: len(data) // 2])
    header = (
        b"ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float y\nproperty float z\nend_header\n"
    )
    (raw / "b points.ply").write_bytes(header + b"0 0 0\n")
    start = data.index(b"end_header\n") + 11
    (raw / "c nan.ply").write_bytes(data[:start] + b"\xff" * (len(data) - start))
    write_ply(blob(rng.normal(0, 1, (20_000, 3)), 0.03, rng), raw / "d cloud.ply")
    write_ply(room.take(room.positions[:, 2] > 0.05), raw / "e floorless.ply")
    (raw / "f other.spz").write_bytes(b"\x1f\x8b\x08")
    write_splat(room, raw / "g compact.splat")
    lines = navarena("forge", raw, status=1).splitlines()
    reasons = [
        "truncated",
        "point cloud",
        "NaN",
        "no floor",
        "no floor",
        "truncated",
        "forged as",
        "forged as",
        "6 of 8",
    ]
    assert [reason for line, reason in zip(lines, reasons, strict=True) if reason not in line.partition(":")[2]] == []
    assert len(scenes()) == 2 and all((folder / "manifest.json").is_file() for folder in scenes())


def test_a_scene_that_another_command_is_forging_is_left_alone(navarena, capture):
    folder = Path("data/assets/captures", scene_id_of("captures", capture.stem))
    (under_way := folder.with_name(f".{folder.name}.forging")).mkdir(parents=True)
    (set_aside := folder.with_name(f".{folder.name}.replaced")).mkdir()
    with lock_output(folder):
        assert "another command is writing" in navarena("forge", capture, "--force", status=1)
    assert under_way.exists() and set_aside.exists() and not folder.exists()


def test_a_capture_in_other_units_is_scaled(navarena, room):
    write_ply(replace(room, positions=room.positions * 100, scales=room.scales * 100), Path("cm.ply"))
    navarena("forge", "cm.ply", "--param", "coordinate_normalize.scale=0.01", "--param", "coordinate_normalize.up=z")
    assert 32 < manifest_of(scenes()[0])["nav_region"]["area_m2"] < 35


@pytest.mark.parametrize("refuse", [False, True])
def test_a_step_from_outside_the_package_runs(navarena, capture, room, refuse, tmp_path_factory):
    (plugin := tmp_path_factory.getbasetemp() / "my_step.py").write_text(STEP)
    steps = [
        {
            "name": "coordinate_normalize",
            "params": {"input": {"ply_file": "ignored"}, "ransac": {"num_iterations": 200}},
        },
        {"name": "pcd_to_map", "params": {"map": {"resolution": 0.1}}},
        {"name": "count_splats", "fatal": False, "params": {"label": "splats:", "refuse": refuse}},
        {"name": "compress_ply", "enabled": False},
    ]
    Path("pipeline.yaml").write_text(json.dumps({"steps": steps}))
    output = navarena("forge", capture, "--config", "pipeline.yaml", "--import", plugin)
    (folder,) = scenes()
    assert manifest_of(folder)["map_info"]["resolution"] == 0.1 and not (folder / "compressed.splat").exists()
    assert ("count_splats failed" in output) == refuse != (folder / "count.txt").exists()
    assert refuse or (folder / "count.txt").read_text() == f"splats: {len(room)}"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--param", "pcd_to_map.map.resoluton=0.1"], "Did you mean 'map.resolution'"),
        (["--param", "pcd_to_map.map.resolution=0"], "map.resolution must be greater than 0"),
        (["--param", "floor.up=z"], "Unknown step"),
        (["--source-dataset", "../outside"], "part of a file's name"),
    ],
)
def test_bad_settings_stop_the_command_at_once(navarena, capture, flags, message):
    assert message in navarena("forge", capture, *flags, status=1) and not Path("data").exists()


@pytest.mark.parametrize("category", [None, " "])
def test_a_label_without_a_category_is_refused(category):
    Path("labels.json").write_text(
        json.dumps({"labels": [{"instance_id": 7, "category": category, "position": [0, 0, 0]}]})
    )
    with pytest.raises(FileFormatError, match="category of 7 must be a name"):
        read_labels(Path("labels.json"))


def test_raw_splats_are_sent_to_the_forge(capture):
    with pytest.raises(SettingError, match="navarena forge"):
        gymnasium.make("NavArena/PointNav-Splat-v0", scene=capture)


def test_a_capture_with_no_free_space_fails_and_names_scale(navarena, room):
    write_ply(replace(room, positions=room.positions * 0.15, scales=room.scales * 0.15), Path("tiny.ply"))
    Path("data").mkdir()
    assert "coordinate_normalize.scale" in navarena("forge", "tiny.ply", "--data-root", "data", status=1)
    assert not scenes()
