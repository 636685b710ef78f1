"""navarena data"""

import itertools
import shlex
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import click

from navarena_gym.checks.audit import SplitReport, audit_split, split_files
from navarena_gym.checks.parity import compare_with_habitat
from navarena_gym.checks.preview import preview_scene
from navarena_gym.checks.preview_picture import draw_preview
from navarena_gym.cli.display import new_table, progress_bar, show
from navarena_gym.cli.options import data_root_option, env_arg_option, output_dir_option
from navarena_gym.core.errors import DataNotFoundError, NavArenaError
from navarena_gym.core.settings import check_choice
from navarena_gym.datasets.episode import scene_name
from navarena_gym.datasets.habitat.download import DRIVE_IDS, fetch_release, has_release
from navarena_gym.datasets.locating import child, data_roots, output_root, user_path
from navarena_gym.datasets.releases import MATTERPORT_STEPS, VLN_CE_STEPS
from navarena_gym.datasets.scene_files import how_to_get_scene
from navarena_gym.envs.episode_source import EpisodeSource
from navarena_gym.envs.making import environment_ids
from navarena_gym.envs.registration import TASK_NAMES, find_task, task_of
from navarena_gym.generate.export import export_split
from navarena_gym.scenes.houses.house_scene import HouseScene, SplatHouseScene
from navarena_gym.storage.files import atomic_write
from navarena_gym.storage.locks import lock_output

_USUAL_DOWNLOADS = ("R2R_VLNCE_v1-3_preprocessed", "RxR_VLNCE_v0")
_MOST_LISTED = 10


@click.group("data")
def command() -> None:
    """Fetch, export and check data folders, and preview a scene."""


@command.command()
@click.argument("releases", nargs=-1, type=click.Choice(list(DRIVE_IDS)))
@data_root_option
@click.option("--mirror", metavar="URL", help="Download URL/RELEASE.zip instead of the copy on Google Drive.")
def fetch(releases: Sequence[str], data_root: str | None, mirror: str | None) -> None:
    """Download the R2R-CE and RxR-CE episodes."""
    if data_root:
        user_path(data_root).mkdir(parents=True, exist_ok=True)
    root, failures = output_root(data_root), []
    for release in releases or _USUAL_DOWNLOADS:
        if has_release(root, release):
            show(f"{release} is already in {root}")
            continue
        try:
            with lock_output(child(root, f"datasets/{release}")):
                fetch_release(root, release, mirror)
            show(f"Unpacked {release} into {root}")
        except NavArenaError as error:
            failures.append(str(error))
    if not child(root, "scene_datasets/mp3d").is_dir():
        show(MATTERPORT_STEPS)
    if failures:
        raise click.ClickException("\n".join(failures))


@command.command()
@click.option("--env", required=True, metavar="ID", help="An id, such as NavArena/PointNav-v0.")
@click.option("--split", required=True, help="A built-in split.")
@click.option("--num-houses", type=click.IntRange(min=1), help="For train: how many houses.")
@click.option(
    "--atlas", is_flag=True, help="Put paint and light in the textures: Habitat 0.1.7 ignores vertex colours."
)
@output_dir_option
def export(env: str, split: str, num_houses: int | None, atlas: bool, output_dir: Path) -> None:
    """Write a built-in split as .glb, .navmesh and Habitat episode files."""
    check_choice("environment", env, environment_ids())
    task = task_of(env)
    check_choice(f"built-in split of {task.name}:", split, task.splits.names)
    dataset = EpisodeSource(split=split, num_houses=num_houses).open(task, task.protocols[0].navmesh_body)
    with lock_output(output_dir), progress_bar() as bar:
        houses = bar.add_task("houses", total=len(dataset.scene_ids))
        arguments = export_split(task, dataset, output_dir, lambda: bar.advance(houses), atlas)
    flags = (f"--env-arg {shlex.quote(f'{name}={value}')}" for name, value in arguments.items())
    show(f"Wrote {len(dataset):,} generated episodes to {output_dir}. To run them:", f"  --env {env} {' '.join(flags)}")


@command.command()
@click.argument("houses", nargs=-1, required=True)
@click.option(
    "--count", type=click.IntRange(1, 50_000_000), default=1_000_000, show_default=True, help="Splats a house."
)
@output_dir_option
def splats(houses: Sequence[str], count: int, output_dir: Path) -> None:
    """Write generated HOUSES, such as house-1-0-0, as splat captures for the forge."""
    for house in [SplatHouseScene(HouseScene.named(name).seeds) for name in houses]:
        with lock_output(folder := output_dir / scene_name(house.scene_id)):
            house.write_capture(folder, count)
        show(f"Wrote {folder}")


@command.command()
@click.argument("scene", type=user_path)
@click.option("--output", type=user_path, metavar="FILE.png", help="The picture.  [default: NAME-preview.png]")
@env_arg_option
def preview(scene: Path, output: Path | None, env_args: dict[str, Any]) -> None:
    """Draw your own SCENE with its floor and some episodes, and say what looks wrong."""
    output = output or Path(f"{scene.stem}-preview.png")
    if output.suffix.lower() != ".png":
        raise click.BadParameter("its name must end in .png", param_hint="--output")
    found = preview_scene(scene, env_args)
    with atomic_write(output) as file:
        draw_preview(found).save(file, "PNG")
    show(f"{found.name}: {'; '.join(found.facts)}", *found.advice, f"Look at {output}")
    if not found.runs:
        raise SystemExit(1)


@command.command()
@data_root_option
@click.option("--split", "splits", multiple=True, help="Check only the splits of this name.")
@click.option("--all", "list_all", is_flag=True, help=f"List every problem, not only {_MOST_LISTED} of a kind.")
@click.option("--against", type=click.Choice(["habitat"]), help="Also replay episodes here and there, and compare.")
@click.option("--num-episodes", type=click.IntRange(min=1), default=20, show_default=True, help="To replay, a split.")
@env_arg_option
def check(
    data_root: str | None,
    splits: Sequence[str],
    list_all: bool,
    against: str | None,
    num_episodes: int,
    env_args: dict[str, Any],
) -> None:
    """Report what a data folder holds and lacks, and the episodes that cannot be solved."""
    root = output_root(data_root)
    paths = list(split_files(root))
    if not paths:
        looked = "".join(f"\n  {place / 'datasets'}" for place in data_roots(data_root))
        raise DataNotFoundError(f"No episode files were found. Looked in:{looked}\n{VLN_CE_STEPS}")
    for split in splits:
        check_choice("split", split, dict.fromkeys(path.parent.name for path in paths))
    with progress_bar() as bar:
        chosen = [path for path in paths if not splits or path.parent.name in splits]
        reports = [audit_split(root, path, env_args) for path in bar.track(chosen, description="splits")]

    show(f"Data folder: {root}")
    _show_counts(reports)
    _show_problems(reports, None if list_all else _MOST_LISTED)
    if absent := [name for name in TASK_NAMES if _lacks_release(root, find_task(name).family.usual_releases)]:
        show(f"There are no {' or '.join(absent)} episodes: `navarena data fetch` downloads them.")
    agree = not against or _compare(root, dict(zip(chosen, reports)), num_episodes, env_args)
    if not (agree and all(report.is_sound for report in reports)):
        raise SystemExit(1)


def _compare(root: Path, reports: dict[Path, SplitReport], count: int, env_args: dict[str, Any]) -> bool:
    verdicts = []
    for path, report in reports.items():
        if report.errors or len(report.missing_scenes) == report.scenes:
            show(f"{report.name} was not replayed: it has errors, or none of its scenes is here.")
            continue
        comparison = compare_with_habitat(root, path, report, count, env_args)
        table = new_table("figure", "measured", "at least", "", numbers_from=1)
        for figure in comparison.figures():
            table.add_row(figure.name, f"{figure.value:.4g}", f"{figure.least:g}", "" if figure.holds else "SHORT")
            verdicts.append(figure.holds)
        show(f"{report.name} against {comparison.renderer}, {comparison.episodes} episodes:", table)
        show(*(f"  {line}" for line in comparison.differences))
    return bool(verdicts) and all(verdicts)


def _show_counts(reports: Sequence[SplitReport]) -> None:
    """One table a release, so that the long part of each path is said once and the rest fits in 80 columns."""
    for release, splits in itertools.groupby(reports, lambda report: PurePosixPath(report.name).parent.parent):
        table = new_table("file", "episodes", "scenes", "problems")
        table.columns[1].justify = table.columns[2].justify = "right"
        for report in splits:
            problems = {
                "missing scenes": report.missing_scenes,
                "without mesh": report.missing_meshes,
                "missing annotations": report.missing_annotations,
                "unsolvable": report.unsolvable,
                "errors": report.errors,
            }
            found = "\n".join(f"{kind}: {len(each):,}" for kind, each in problems.items() if each)
            name = str(PurePosixPath(report.name).relative_to(release))
            table.add_row(name, f"{report.episodes:,}", f"{report.scenes:,}", found or "none")
        show(f"\ndatasets/{release}", table)


def _show_problems(reports: Sequence[SplitReport], most: int | None) -> None:
    missing = sorted({scene for report in reports for scene in report.missing_scenes})
    meshless = sorted({scene for report in reports for scene in report.missing_meshes})
    annotations = sorted({path for report in reports for path in report.missing_annotations})
    lists = {
        "Missing scenes:": missing,
        "Scenes with a navmesh and no mesh, which run only with sensors=[] and the default body:": meshless,
        "Missing annotations, which only the semantic sensor needs:": annotations,
        **{f"Unsolvable in {report.name}:": report.unsolvable for report in reports},
        "Errors:": list(dict.fromkeys(error for report in reports for error in report.errors)),
    }
    for heading, lines in lists.items():
        if lines:
            show(heading, *(f"  {line}" for line in lines[:most]))
        if most and lines[most:]:
            show(f"  and {len(lines) - most:,} more; --all lists them")
    show(*dict.fromkeys(map(how_to_get_scene, [*missing, *meshless])))


def _lacks_release(root: Path, releases: Sequence[str]) -> bool:
    return bool(releases) and not any(child(root, f"datasets/{release}").is_dir() for release in releases)
