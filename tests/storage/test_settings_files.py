"""Every settings file names itself, the key and the nearest known key when something in it is wrong."""

import math
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from navarena_agents.training.recipe import load_recipe
from navarena_gym.compat import EvalCfg
from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.envs.camera_file import read_camera_file
from navarena_gym.forge import StepRegistry
from navarena_gym.forge.pipeline import read_pipeline
from navarena_gym.generate import GeneratorConfig
from navarena_gym.scenes.maps.ros_map import map_picture
from navarena_gym.storage.settings_files import read_yaml

FILE = Path("settings.yaml")
LENS = "intrinsic: {fx: 32, fy: 32, cx: 32, cy: 24}, image_size: [64, 48]"
MAP = "image: map.pgm\nresolution: 0.05\norigin: [0, 0, 0]\n"
READERS = {
    "camera": lambda: read_camera_file(FILE, None, 1.0),
    "pipeline": lambda: read_pipeline(FILE, {}),
    "recipe": lambda: load_recipe(str(FILE)),
    "map": lambda: map_picture(FILE),
}


def camera(keys):
    return f"cameras:\n  left: {{{LENS}, {keys}}}"


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        ("camera", camera("extrinsics: {}"), "In cameras.left: Unknown key 'extrinsics'. Did you mean 'extrinsic'?"),
        ("camera", camera("extrinsic: {position: [0, 0, 1]}"), "In cameras.left.extrinsic: Unknown key 'position'"),
        ("camera", camera("extrinsic: {}") + "\naxis: opengl", "Unknown key 'axis'. Did you mean 'axes'?"),
        ("camera", camera("extrinsic: {}") + "\naxes: open_gl", "Unknown axes 'open_gl'. Did you mean 'opengl'?"),
        ("camera", camera("extrinsic: {translation: [0, 1]}"), "left.extrinsic.translation must have at least 3"),
        ("camera", camera("extrinsic: {translation: [0, 1, .nan]}"), "translation.2 must be a finite number"),
        ("camera", "cameras: {left: {image_size: [4, 4]}}", "cameras.left.intrinsic is missing"),
        ("camera", "cameras: {}", "cameras must have at least 1"),
        ("pipeline", "steps: [{name: pcd_to_map, enable: false}]", "In steps.0: Unknown key 'enable'. Did you mean"),
        ("pipeline", "steps: [{name: pcd_to_map, params: {map: {invert: maybe}}}]", "map.invert must be true or false"),
        ("pipeline", "steps: [{name: pcd_to_mop}]", "Did you mean 'pcd_to_map'?"),
        ("pipeline", "steps: pcd_to_map", "steps must be a list"),
        ("recipe", "env: x\nsteps: true", "steps must be a whole number"),
        ("recipe", "env: x\nsteps: 5\nppo: {n_steps: 2.5}", "ppo.n_steps must be a whole number, not 2.5"),
        ("recipe", "env: x\nsteps:", "steps is missing"),
        ("recipe", "env: x\nsteps: 5\n7: 1", "Unknown key 7"),
        ("map", MAP + "free_thresh: 25", "free_thresh must be less than 1, not 25"),
        *((reader, "a:\n  b: 1\n  'b': 2", "the key 'b' on line 3 repeats that on line 2") for reader in READERS),
    ],
)
def test_a_mistake_is_named_with_its_file_and_key(reader, text, message):
    FILE.write_text(text)
    with pytest.raises(FileFormatError) as raised:
        READERS[reader]()
    assert str(raised.value).startswith("settings.yaml: ") and message in str(raised.value)


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("eval", "env_args: {max_steps: 5}\nenv_args: {}", "the key 'env_args' on line 2 repeats"),
        ("eval", "agent-class: Random\nagent_class: Oracle", "'agent_class' is given twice"),
        ("eval", "num_episodes: 2.5", "num_episodes must be a whole number"),
        ("eval", "split: {a: 1}", "split must be a single value"),
        ("eval", "track: ful", "Did you mean 'full'"),
        ("eval", "agent: {model_settings: [1]}", "agent.model_settings must be a mapping"),
        ("generate", "num_episode: 3", "Did you mean 'num_episodes'"),
        ("generate", "scene_path: house-0-0-0\nenv_config: {robot_radios: 1}", "Did you mean 'robot_radius'"),
        ("generate", "scene_path: house-0-0-0\ntask_config: {goal_constraints: {sampler: gird}}", "mean 'grid'"),
    ],
)
def test_a_mistake_in_a_commands_config_is_named(navarena, command, text, message):
    FILE.write_text(text)
    output = navarena(command, "--config", FILE, status=1)
    assert "settings.yaml: " in output and message in output


def test_a_mistake_in_a_flag_is_not_put_down_to_the_file(navarena):
    FILE.write_text("scene_path: house-0-0-0\ntask_config: {start_constraints: {sampler: grid}}")
    output = navarena("generate", "--config", FILE, "--task-config", "start_constraints.rotation_nun=2", status=1)
    assert "Did you mean 'rotation_num'" in output and FILE.name not in output


def test_a_key_may_override_one_that_is_merged_in():
    FILE.write_text(f"cameras:\n  1: &usual {{{LENS}}}\n  wide: {{<<: *usual, image_size: ['128', 48.0]}}")
    assert [(one.name, one.width) for one in read_camera_file(FILE, None, 1.0)] == [("1", 64), ("wide", 128)]
    assert read_yaml(FILE)["cameras"]["wide"]["intrinsic"]["cy"] == 24


def test_a_turned_camera_is_turned():
    FILE.write_text(camera("extrinsic: {translation: [0.1, 0, 0.4], rotation: [0, 0, 0.7071, 0.7071]}"))
    (left,) = read_camera_file(FILE, None, 1.0)
    assert (left.yaw, left.up) == pytest.approx((math.pi / 2, 0.4))


def test_a_ros_map_may_have_other_tools_keys_but_a_misspelling_is_refused():
    Path("map.pgm").touch()
    FILE.write_text(MAP + "map_name: lab")
    assert map_picture(FILE).name == "map.pgm"
    FILE.write_text(MAP + "negated: 1")
    with pytest.raises(FileFormatError, match="Did you mean 'negate'"):
        map_picture(FILE)


def test_a_pipeline_may_have_navarenas_other_parameters_and_quoted_values():
    FILE.write_text("""
steps:
  - name: coordinate_normalize
    params: {input: {ply_file: null}, z_filter: null, verification_downsampling: {voxel_size: 0.1}}
  - {name: pcd_to_map, params: {ground_estimation: {grid_size: 1}, map: {resolution: '0.1'}}}
  - {name: valid_region_estimate, fatal: 'true', params: {mask_filename: nav_mask.png}}
  - {name: compress_ply, enabled: 'false'}
""")
    with pytest.warns(UserWarning, match="no effect here"):
        assert [stage.fatal for stage in read_pipeline(FILE, {})] == [True] * 3


def test_the_public_dataclasses_check_what_a_program_gives_them():
    config = EvalCfg(run_id=7, env=None, agent={"model_path": Path("a.pt")}, eval_settings={"metrics": "sr, spl"})
    assert (config.run_id, config.env.env_type, config.agent.model_path) == ("7", "native", "a.pt")
    assert config.metric_names == ["sr", "spl"]
    with pytest.raises(SettingError, match="Did you mean 'agent_type'"):
        EvalCfg(agent={"agent_typ": "x"})
    with pytest.raises(SettingError, match="num_episodes must be greater than or equal to 1"):
        GeneratorConfig(num_episodes=0)


def test_a_program_may_add_fields_and_sections_of_its_own():
    @dataclass(frozen=True)
    class Mine(GeneratorConfig):
        process: subprocess.Popen | None = None

    @dataclass
    class Patrol:
        laps: int = 1

    assert Mine(task_config={"patrol": {"laps": 3}}).section("patrol", Patrol) == Patrol(3)
    with pytest.raises(SettingError, match="Did you mean 'laps'"):
        Mine(task_config={"patrol": {"lap": 3}}).section("patrol", Patrol)


def test_pydantic_is_not_imported_until_settings_are_read():
    code = "import sys, navarena_gym.envs.env, navarena_gym.cli.eval; sys.exit('pydantic' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("reader", "nulls", "without"),
    [
        ("camera", camera("extrinsic: {translation: , rotation: }") + "\naxes:", camera("extrinsic: {}")),
        ("map", MAP + "negate:\nmode:\nfree_thresh:", MAP),
        ("pipeline", "steps: [{name: pcd_to_map, enabled: , fatal: , params: }]", "steps: [{name: pcd_to_map}]"),
        (
            "recipe",
            "env: x\nsteps: 5\nenv_args: {split: , scene: , dataset_path: }\nppo: {gamma: }",
            "env: x\nsteps: 5",
        ),
        (
            "recipe",
            "env: x\nsteps: 5\nnetwork: gru\nnetwork_args: {width: }\ndagger:",
            "env: x\nsteps: 5\nnetwork: gru",
        ),
    ],
)
def test_a_null_is_a_key_that_was_left_out(reader, nulls, without):
    Path("map.pgm").touch()
    results = []
    for text in (nulls, without):
        FILE.write_text(text)
        results.append(READERS[reader]())
    assert results[0] == results[1]


def test_nulls_in_an_evaluations_config_change_nothing(navarena):
    FILE.write_text("env_args: {split: , max_steps: , sensors: }\nagent_args: {unknown: }\nseed:\ndataset:\nagent:")
    flags = "eval", "--env", "NavArena/PointNav-v0", "--agent-class", "Random", "--num-episodes", 1
    navarena(*flags, "--config", FILE, "--output-dir", "nulls")
    navarena(*flags, "--output-dir", "nulls", "--resume")


def test_a_users_own_key_that_is_null_is_absent():
    config = GeneratorConfig(split=None, env_config={"own": None}, task_config={"own": None, "language": None})
    assert config == GeneratorConfig()
    assert StepRegistry.init("pcd_to_map", {"map": None, "remove_floaters": None}).params == {}
