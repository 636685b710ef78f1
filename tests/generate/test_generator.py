import json
import math
import shlex
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import worlds
from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.core.poses import from_z_up
from navarena_gym.core.protocols import Body
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.parquet.writer import ParquetDatasetWriter
from navarena_gym.generate import BaseInstructionGenerator, GeneratorConfig, ParquetDatasetReader
from navarena_gym.sampling.instructions.phrases import object_name
from navarena_gym.scenes.houses.categories import FURNITURE, OBJECTS
from navarena_gym.scenes.houses.house_scene import house_named
from navarena_gym.scenes.meshes.glb_writer import write_glb

HOUSE = "generated-splats/house-0-0-0"
DATASET = Path("data/datasets/navarena_dataset_v1")
PLUGIN = """
import random
from navarena_gym.generate import BaseGenerator, BaseInstructionGenerator, BaseSimEnv
@BaseSimEnv.register("field")
class Field(BaseSimEnv):
    def load_scene(self, scene_path):
        self.side = self.config.env_config["side"]
    def get_scene_info(self):
        return {"bounds": [[0, 0, 0], [self.side, self.side, 0]]}
    def is_navigable(self, position, radius=0):
        return True
    def sample_navigable_point(self, region_mask=None, max_attempts=100):
        return [self.rng.uniform(0, self.side), self.rng.uniform(0, self.side), 0]
    def get_shortest_path(self, start, goal):
        return [start, goal]
@BaseGenerator.register("patrol")
class Patrol(BaseGenerator):
    def generate(self, env, num_episodes):
        for _ in range(num_episodes):
            start = {"position": env.sample_navigable_point(), "rotation": [0, 0, 0, 1]}
            yield {"start_state": start, "goals": [{"goal_type": "position", "position": [random.random(), 0, 0]}]}
@BaseInstructionGenerator.register("terse")
class Terse(BaseInstructionGenerator):
    def generate(self, episode, path, rng):
        return f"{self.config.task_config['word']} {len(path)}"
"""


@pytest.fixture
def generate(navarena):
    def run(*flags, scene=HOUSE, task="pointnav", count=6, status=0):
        output = navarena("generate", "--scene", scene, "--task", task, "--num-episodes", count, *flags, status=status)
        return output if status else (ParquetDatasetReader(output.split(" episodes to ")[1].splitlines()[0]), output)

    return run


def content(reader):
    episodes = reader.read_episodes()
    return episodes, [reader.read_trajectory(episode["episode_id"]) for episode in episodes]


def score(navarena, output, folder="out"):
    navarena(
        "eval",
        *shlex.split(output.splitlines()[-1]),
        "--agent-class",
        "Oracle",
        "--track",
        "full",
        "--output-dir",
        folder,
    )
    return json.loads(Path(folder, "results.json").read_text())["metrics"]


@pytest.mark.parametrize(
    "limits", [{}, {"max_linear_velocity": 0.5, "max_angular_accel": 2.0, "dt": 0.333}], ids=["v2", "v1"]
)
@pytest.mark.parametrize("scene", [HOUSE, "generated/house-3-0-0"])
def test_trajectories_keep_to_the_floor_and_to_the_limits(generate, scene, limits):
    flags = [part for name, value in limits.items() for part in ("--env-config", f"{name}={value}")]
    reader, _ = generate(*flags, scene=scene, count=30)
    most, navmesh = GeneratorConfig(env_config=limits).limits, house_named(scene).load_navmesh(Body(0.8, 0.4))
    for episode, rows in zip(*content(reader)):
        steps = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        positions = np.column_stack([steps[f"position_{axis}"] for axis in "xyz"])
        yaws, stats = np.unwrap(2 * np.arctan2(steps["rotation_qz"], steps["rotation_qw"])), episode["gt_path"]["stats"]
        moves = np.diff(positions[:, :2], axis=0, prepend=positions[:1, :2])
        speeds, turn_rates = np.linalg.norm(moves, axis=1) / most.dt, np.diff(yaws, prepend=yaws[0]) / most.dt
        assert (
            speeds == pytest.approx(steps["linear_velocity"], abs=0.02)
            and speeds.max() <= most.max_linear_velocity + 1e-6
        )
        assert np.abs(turn_rates).max() <= most.max_angular_velocity + 1e-6
        assert np.abs(np.diff(turn_rates)).max() <= most.max_angular_accel * most.dt + 1e-6
        assert np.abs(np.diff(steps["linear_velocity"])).max() <= most.max_linear_accel * most.dt + 1e-6
        assert np.abs(np.diff(steps["linear_velocity"], 2)).max() <= most.max_jerk * most.dt**2 + 1e-6
        assert np.abs(speeds * turn_rates).max() <= most.max_lateral_accel + 1e-6
        sideways = moves[:, 1] * np.cos(yaws) - moves[:, 0] * np.sin(yaws)
        assert np.abs(sideways).max() < 0.2 * most.max_linear_velocity * most.dt and speeds[-1] == turn_rates[-1] == 0
        assert np.abs(navmesh.snap(from_z_up(positions)) - from_z_up(positions))[:, ::2].max() < 0.02
        for index, pose in ((0, episode["start_state"]), (-1, episode["goals"][0])):
            assert positions[index, :2] == pytest.approx(pose["position"][:2], abs=0.01)
            assert math.remainder(yaws[index] - 2 * math.atan2(*pose["rotation"][2:]), math.tau) == pytest.approx(
                0, abs=1e-4
            )
        assert 1 <= stats["geodesic_distance"] <= 30 and stats["num_steps"] == len(rows)
        assert (
            speeds.sum() * most.dt < 1.1 * stats["geodesic_distance"]
            and (steps["action"][[0, -1]] == ["start", "stop"]).all()
        )


@pytest.mark.parametrize("task", ["pointnav", "objectnav", "imagenav", "vln"])
def test_each_task_runs_from_parquet_and_from_habitats_files(navarena, generate, task):
    reader, output = generate("--habitat", scene="house-0-0-0", task=task, count=3)
    assert score(navarena, output)["success"]["mean"] == 1
    env_id, path = output.splitlines()[-1].split()[1], reader.folder / "habitat/train/train.json.gz"
    ours, theirs = (gymnasium.make(env_id, dataset_path=one, sensors=[]).unwrapped for one in (reader.folder, path))
    for index in range(3):
        (_, first), (_, second) = (env.reset(options={"episode_index": index}) for env in (ours, theirs))
        assert all(np.array_equal(first[key], second[key]) for key in ("position", "instruction", "object_category"))
    assert Path("data/scene_datasets/generated/house-0-0-0.glb").is_file()


def test_the_layout_is_navarenas(generate):
    reader, _ = generate("--chunk-size", 4, task="imagenav", count=5)
    assert reader.folder == (DATASET / HOUSE / "imagenav").absolute()
    assert json.loads((DATASET / "dataset_meta.json").read_text())["scene_paths"] == [HOUSE]
    assert json.loads((DATASET / HOUSE / "scene_meta.json").read_text())["task_types"] == ["imagenav"]
    assert (reader.info["num_episodes"], reader.info["num_chunks"], reader.info["format_version"]) == (5, 2, "1.0.0")
    assert pq.read_table(reader.folder / "data/chunk-000001/episodes.parquet")["episode_id"].to_pylist() == [
        "train_000004"
    ]
    types = {field.name: str(field.type) for field in pq.read_schema(reader.folder / "meta/episodes.parquet")}
    assert [types[name] for name in ("chunk_index", "start_rotation_qw", "geodesic_distance")] == [
        "int32",
        "double",
        "float",
    ]
    env = gymnasium.make("NavArena/ImageNav-Splat-v0", dataset="navarena_dataset_v1", sensors=[]).unwrapped
    stored, picture = (
        env.reset(options={"episode_index": 4})[0]["imagegoal"],
        reader.folder / "goal_images/train_000004_goal.jpg",
    )
    assert (stored == np.asarray(Image.open(picture))).all()
    picture.unlink()
    assert np.abs(env.reset(options={"episode_index": 4})[0]["imagegoal"] - stored.astype(int)).mean() < 2


def test_a_mesh_and_a_map_outside_the_data_folder_work_too(navarena, generate):
    write_glb(worlds.mesh(["......", "..##..", "......", "......"]), Path("my room.glb"))
    Image.fromarray(np.pad(np.full((80, 90), 255, np.uint8), 2)).save("map.png")
    Path("map.yaml").write_text("{image: map.png, resolution: 0.05, origin: [0, 0, 0]}")
    for scene, flags in (("my room.glb", ["--up-axis", "z", "--env-config", "robot_radius=0.2"]), ("map.yaml", [])):
        assert score(navarena, generate(*flags, scene=scene)[1], scene + ".out")["success"]["mean"] == 1
    assert "needs a labels.json" in generate(scene="map.yaml", task="objectnav", status=1)
    (grid,), (rows,) = content(
        generate("--task-config", "start_constraints.rotation_num=2", scene="map.yaml", task="gridtraj")[0]
    )
    assert {(row["position_x"], row["position_y"]) for row in rows} == {(x, y) for x in (1, 2, 3, 4) for y in (1, 2, 3)}
    assert len(rows) == 24 == grid["gt_path"]["stats"]["num_steps"]


def test_another_scene_or_robot_is_not_mixed_into_a_split(generate):
    for name, side in (("a", 80), ("b", 90)):
        Path(name).mkdir()
        Image.fromarray(np.full((side, side), 255, np.uint8)).save(f"{name}/map.png")
        Path(name, "map.yaml").write_text("{image: map.png, resolution: 0.05, origin: [0, 0, 0]}")
    generate(scene="a/map.yaml")
    assert "another scene of this name" in generate("--append", scene="b/map.yaml", status=1)
    narrower = ["--append", "--env-config", "robot_radius=0.2"]
    assert "robot_radius was 0.4" in generate(*narrower, scene="a/map.yaml", status=1)
    assert "seed was 0" in generate("--resume", "--seed", 5, scene="a/map.yaml", status=1)
    assert len(generate("--append", "--seed", 5, scene="a/map.yaml")[0].read_episodes()) == 12


def test_object_ids_hold_in_every_part_of_a_dataset_and_a_held_out_split_is_the_default(generate):
    def info(**arguments):
        return gymnasium.make("NavArena/ObjectNav-Splat-v0", sensors=[], **arguments).unwrapped.episodes.info

    reader, _ = generate("--task-config", "object_categories=armchair", scene="house-1-0-0", task="objectnav", count=12)
    assert {episode["goals"][0]["object_category"] for episode in reader.read_episodes()} == {"armchair"}
    before = info(dataset_path=reader.folder)
    other, _ = generate("--split", "test", task="objectnav")
    whole = info(dataset=DATASET.name)
    assert (before.split, whole.split) == ("train", "test")
    assert info().categories.items() < before.categories.items() <= whole.categories.items()
    assert whole.categories == info(dataset_path=other.folder).categories


def test_workers_appending_and_resuming_give_the_same_episodes(generate, monkeypatch):
    def run(name, *flags, **options):
        return generate("--dataset-name", name, "--chunk-size", 4, *flags, **options)

    expected = content(run("plain")[0])
    assert content(run("parallel", "--workers", 2, "--batch-size", 2)[0]) == expected
    assert content(run("seeded", "--seed", 1)[0]) != expected
    run("appended", count=3)
    assert "pass --append" in run("appended", status=1)
    assert content(run("appended", "--append", count=3)[0]) == expected
    assert len(run("appended", "--split", "val_seen", count=2)[0].read_episodes("val_seen")) == 2

    write = ParquetDatasetWriter._write

    def fill_the_disk(writer, table, path):
        if path.parent.name == "meta" and len(table) > 4:
            raise OSError(28, "No space left on device")
        write(writer, table, path)

    with monkeypatch.context() as patch:
        patch.setattr(ParquetDatasetWriter, "_write", fill_the_disk)
        assert "No space left" in run("broken", status=1)
    assert content(ParquetDatasetReader(f"data/datasets/broken/{HOUSE}/pointnav")) == tuple(
        part[:4] for part in expected
    )
    assert "pass --resume" in run("broken", status=1) and "seed was 0" in run(
        "broken", "--resume", "--seed", 1, status=1
    )
    assert content(run("broken", "--resume")[0]) == expected == content(run("broken", "--resume")[0])


@pytest.mark.parametrize(
    ("strategy", "language", "words"),
    [
        ("simple_direction", "en-US", ["4.5 metres", "north-west", "ahead and to your left"]),
        ("simple_direction", "zh-CN", ["4.5米", "西北", "左前方"]),
        ("path_based", "en-US", ["3 metres", "left", "3.5 metres"]),
        ("path_based", "zh-CN", ["3米", "左转", "3.5米"]),
        ("object_goal", "en-US", ["teddy bear"]),
        ("object_goal", "zh-CN", ["泰迪熊"]),
    ],
)
def test_instructions_tell_the_truth(strategy, language, words):
    """The robot faces north, goes 3 m that way, and then 3.5 m west."""
    episode = {"start_state": {"rotation": [0, 0, 1, 1]}, "goals": [{"object_category": "teddy_bear"}]}
    narrator = BaseInstructionGenerator.init(strategy, GeneratorConfig(task_config={"language": language}))
    path = np.array([[0, 0, 0], [0.1, 1.5, 0], [0, 3, 0], [-3.5, 3, 0]])
    texts = {narrator.generate(episode, path, PortableRandom(seed)) for seed in range(12)}
    assert len(texts) > 1 and all(
        word in text and "right" not in text and "右" not in text for text in texts for word in words
    )


def test_every_generated_object_has_a_chinese_name():
    assert not [name for name in (*FURNITURE, *OBJECTS) if object_name(name, "zh-CN").isascii()]


def test_several_instructions_reach_the_reader_and_the_first_the_agent(generate):
    settings = ["language=zh-CN", "instruction_type=object_goal", "num_instructions_per_episode=3"]
    reader, _ = generate(*(part for one in settings for part in ("--task-config", one)), task="vln", count=1)
    (instructions,) = (episode["instructions"] for episode in reader.read_episodes())
    observation, info = gymnasium.make("NavArena/VLN-Splat-v0", dataset_path=reader.folder, sensors=[]).reset()
    assert len(instructions) == 3 and info["language"] == "zh-CN"
    assert (
        bytes(observation["instruction"].astype(np.uint8)).rstrip(b"\0").decode() == instructions[0]["instruction_text"]
    )


def test_a_task_an_environment_and_a_strategy_from_outside_the_package(generate, tmp_path_factory):
    (plugin := tmp_path_factory.getbasetemp() / "my_generators.py").write_text(PLUGIN)
    flags = ["--import", plugin, "--workers", 2, "--env", "field", "--env-config", "side=5"]
    patrols = [
        generate(*flags, "--dataset-name", name, scene="open/field", task="patrol")[0].read_episodes() for name in "ab"
    ]
    assert patrols[0] == patrols[1] and len({episode["goals"][0]["position"][0] for episode in patrols[0]}) == 6
    Path("config.yaml").write_text("task_config: {instruction_strategy: terse, word: Go}")
    reader, _ = generate(*flags, "--config", "config.yaml", scene="open/field", task="vln")
    assert {episode["instructions"][0]["instruction_text"] for episode in reader.read_episodes()} == {"Go 2"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--split", "../up"], "part of a file's name"),
        (["--task-config", "start_constraints.grid_spacng=1"], "Did you mean 'grid_spacing'"),
        (["--env-config", "max_jerk=0"], "max_jerk"),
        (["--task-config", "trajectory_constraints.min_geodesic_distance=29"], "No route of 29 to 30 m"),
        (["--task", "gridtraj", "--habitat"], "no form for gridtraj"),
        (["--scene", "nowhere"], "is no file"),
        (["--task", "vln", "--task-config", "language=fr"], "Unknown language"),
    ],
)
def test_bad_settings_are_named_and_write_nothing(generate, flags, message):
    assert message in generate(*flags, status=1) and not Path("data").exists()


@pytest.fixture
def foreign():
    """As NavArena writes it: scalar goals, a leading assets/, no trajectories; and the scene in assets/."""
    scene = Path("data/assets/x2robot/17dc3367")
    scene.mkdir(parents=True)
    Image.fromarray(np.full((100, 200), 255, np.uint8)).save(scene / "nav_map.pgm")
    (scene / "nav_map.yaml").write_text("{image: nav_map.pgm, resolution: 0.05, origin: [-2, -2, 0]}")
    (scene / "manifest.json").write_text('{"schema_version": "1.0", "files": {"nav_mask": null}}')
    row = {
        "episode_id": "test_000000",
        "chunk_index": 0,
        "scene_path": "assets/x2robot/17dc3367",
        "task_type": "pointnav",
    }
    row |= {
        "split": "test",
        "goal_type": "position",
        "goal_position_x": 4.0,
        "goal_position_y": 1.0,
        "goal_position_z": 0.0,
    }
    row |= {f"start_{name}": float(name.endswith("qw")) for name in ("position_x", "position_y", "position_z")}
    row |= {f"start_rotation_q{axis}": float(axis == "w") for axis in "xyzw"}

    def make(**changes):
        (meta := Path("data/datasets/theirs/x2robot/17dc3367/pointnav/meta")).mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.Table.from_pylist([row | changes]), meta / "episodes.parquet")
        return gymnasium.make("NavArena/PointNav-Splat-v0", dataset_path=meta.parent, sensors=[])

    return make


def test_navarenas_own_datasets_are_read_in_their_frame(foreign):
    observation, info = foreign().reset()
    assert observation["pointgoal_with_gps_compass"] == pytest.approx([math.hypot(4, 1), math.atan2(1, 4)])
    assert info["scene_id"] == "x2robot/17dc3367" and not info["generated"]


def test_a_dataset_cannot_reach_outside_its_data(foreign):
    with pytest.raises(SettingError, match="does not name a file inside"):
        foreign(scene_path="../../elsewhere")
    with pytest.raises(FileFormatError, match="outside the folder"):
        foreign(goal_type="image", goal_image_path="../../secret.png")
    with pytest.raises(FileFormatError, match="3 finite numbers"):
        foreign(goal_position_x=math.nan)
    shutil.rmtree("data/assets")
    with pytest.raises(FileNotFoundError, match="assets/"):
        foreign()
