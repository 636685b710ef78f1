"""navarena generate"""

import dataclasses
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from navarena_gym.cli.display import progress_bar, show
from navarena_gym.cli.options import data_root_option, imports_option, parse_assignments
from navarena_gym.core.errors import SettingError
from navarena_gym.datasets.locating import output_root, user_path
from navarena_gym.datasets.scene_files import SceneFiles
from navarena_gym.envs.registration import TASK_IDS, task_of
from navarena_gym.envs.setup import resolve_protocol
from navarena_gym.generate import BaseSimEnv, GeneratorConfig
from navarena_gym.generate.generators import GridGenerator, TaskGenerator, make_generator
from navarena_gym.generate.job import Job, WriteOptions
from navarena_gym.generate.outputs import write_habitat_split
from navarena_gym.generate.scene_names import NamedScene, name_scene
from navarena_gym.generate.sim_env import NavMeshEnv
from navarena_gym.storage.settings_files import errors_in_file, read_settings

_SETTINGS = [field.name for field in dataclasses.fields(GeneratorConfig)]
_SECTIONS = ("env_config", "task_config")


def _section_option(name: str, example: str) -> Any:
    text = f"A setting, such as {example}."
    return click.option(f"--{name}-config", multiple=True, metavar="K=V", callback=parse_assignments, help=text)


@click.command("generate")
@click.option("--config", type=user_path, metavar="FILE", help="A YAML file of the generator's settings.")
@click.option("--scene", "scene_path", help="A forged scene, a mesh, a ROS map, or a house such as house-1-0-0.")
@click.option(
    "--task",
    "task_type",
    help="pointnav, objectnav, imagenav, vln, gridtraj, or the id of any task.  [default: pointnav]",
)
@click.option("--env", "env_type", help="A registered BaseSimEnv.  [default: gs, which takes any scene]")
@click.option("--num-episodes", type=int, help="[default: 100]")
@click.option("--split", help="[default: train]")
@click.option("--dataset-name", help="[default: navarena_dataset_v1]")
@click.option("--seed", type=int, help="[default: 0]")
@_section_option("env", "robot_radius=0.2")
@_section_option("task", "language=zh-CN or start_constraints.grid_spacing=0.5")
@click.option("--up-axis", type=click.Choice(["y", "z"]), help="Of a mesh.")
@click.option("--scale", type=click.FloatRange(min=0, min_open=True), help="Of a mesh: metres to one of its units.")
@data_root_option
@click.option("--habitat", is_flag=True, help="Also write the split as a Habitat episode file.")
@click.option("--num-workers", "--workers", default=1, show_default=True, help="Processes.")
@click.option("--batch-size", default=20, show_default=True, help="Episodes that a worker makes at a time.")
@click.option("--chunk-size", default=1000, show_default=True, help="Episodes in a file of trajectories.")
@click.option("--checkpoint-interval", default=50, show_default=True, help="The fewest episodes between two saves.")
@click.option("--resume", is_flag=True, help="Go on with an interrupted run.")
@click.option("--append", is_flag=True, help="Add to a split, after its highest id.")
@imports_option()
def command(config: Path | None, data_root: str | None, habitat: bool, **options: Any) -> None:
    """Make episodes with reference trajectories, in NavArena's Parquet layout."""
    root, settings = output_root(data_root), _settings(config, options)
    env_class = BaseSimEnv.registry.get(settings.env_type)
    scene = NamedScene(settings.scene_path, SceneFiles([]))
    if issubclass(env_class, NavMeshEnv):
        scene = name_scene(settings.scene_path, root, options["up_axis"], options["scale"])
    settings = dataclasses.replace(settings, scene_path=scene.scene_path)
    with errors_in_file(config, overridden=[f"{section}.{key}" for section in _SECTIONS for key in options[section]]):
        generator = make_generator(settings)
        settings = generator.config if isinstance(generator, TaskGenerator) else settings
        env = env_class(settings)
    if habitat and isinstance(generator, GridGenerator):
        raise SettingError(f"Habitat's episode files have no form for {settings.task_type}")
    if isinstance(env, NavMeshEnv):
        env.find_scene = scene.find
    env.load_scene(settings.scene_path)

    write_options = WriteOptions(**{field.name: options[field.name] for field in dataclasses.fields(WriteOptions)})
    with Job(settings, generator, env, root, write_options) as job:
        with progress_bar() as bar:
            task = bar.add_task(settings.split, total=job.remaining)
            count = job.run(lambda: bar.advance(task))
        show(f"Wrote {count:,} episodes to {job.folder}")
        if habitat:
            scene_id = scene.outside.name if scene.outside else scene.scene_path
            path = write_habitat_split(generator, job.folder, scene.find(scene.scene_path), scene_id, root)
            show(f"Wrote {path}")
    if isinstance(env, NavMeshEnv) and generator.env_id:
        show("To run them:", f"  {shlex.join(_evaluation_flags(generator.env_id, job, env, scene, options))}")


def _settings(path: Path | None, options: Mapping[str, Any]) -> GeneratorConfig:
    """The file's settings, with the flags laid over them."""
    base = read_settings(path, GeneratorConfig) if path else GeneratorConfig()
    changes = {name: options[name] for name in _SETTINGS if name not in _SECTIONS and options[name] is not None}
    for section in _SECTIONS:
        changes[section] = merged = dict(getattr(base, section))
        for key, value in options[section].items():
            outer, _, inner = key.partition(".")
            others = merged[outer] if isinstance(merged.get(outer), dict) else {}
            merged[outer] = {**others, inner: value} if inner else value
    if changes.get("env_type") in TASK_IDS and "task_type" not in changes:  # Every other command takes an id as --env.
        changes["task_type"] = changes.pop("env_type")
    changes["scene_path"] = os.path.expandvars(changes.get("scene_path", base.scene_path))
    if not changes["scene_path"]:
        raise click.UsageError("Pass --scene, or a --config with scene_path.")
    return dataclasses.replace(base, **changes)


def _evaluation_flags(
    env_id: str, job: Job, env: NavMeshEnv, scene: NamedScene, options: Mapping[str, Any]
) -> list[str]:
    official = resolve_protocol(task_of(env_id), TASK_IDS[env_id], None)
    arguments = {"scene": scene.outside, "up_axis": options["up_axis"], "scale": options["scale"]}
    if env.body[:2] != official.body:
        arguments |= {"body_height": env.body.height, "body_radius": env.body.radius}
    imports = [part for source in options["imports"] for part in ("--import", source)]
    flags = [*imports, "--env", env_id, "--dataset-path", str(job.folder), "--split", job.config.split]
    return flags + [part for name, value in arguments.items() if value for part in ("--env-arg", f"{name}={value}")]
