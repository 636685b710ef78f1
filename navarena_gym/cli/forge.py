"""navarena forge"""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from navarena_gym.cli.display import new_table, show
from navarena_gym.cli.options import data_root_option, imports_option, parse_assignments
from navarena_gym.core.errors import NavArenaError, import_extra
from navarena_gym.core.settings import check_file_name
from navarena_gym.datasets.locating import ASSETS, output_root, user_path
from navarena_gym.forge import StepRegistry
from navarena_gym.forge.pipeline import Stage, read_pipeline
from navarena_gym.forge.scene import PREVIEW, Forged, forge_scene
from navarena_gym.forge.sources import find_sources


@click.command("forge")
@click.argument("captures", nargs=-1, type=user_path)
@data_root_option
@click.option("--config", type=user_path, metavar="FILE", help="A pipeline.yaml.  [default: the four built-in steps]")
@click.option("--source-dataset", default="captures", show_default=True, help="The folder of assets/ to write into.")
@click.option("--source-subset", help="A note for the manifest.")
@click.option(
    "--param",
    multiple=True,
    metavar="STEP.K=V",
    callback=parse_assignments,
    help="A step's parameter, such as coordinate_normalize.up=-y.",
)
@click.option("--force", is_flag=True, help="Forge finished scenes again.")
@click.option("--list-steps", is_flag=True, help="Only show the registered steps.")
@imports_option(expose_value=False)
def command(captures: Sequence[Path], list_steps: bool, param: dict[str, Any], **options: Any) -> None:
    """Make scenes from Gaussian-splat CAPTURES: .ply, .splat, .spz or .sog files, or folders of them."""
    if list_steps:
        table = new_table("step", "what it does")
        for name in StepRegistry.registry.working_names():
            table.add_row(name, (inspect.getdoc(StepRegistry.registry.get(name)) or "").partition("\n")[0])
        show(table)
        return
    if not captures:
        raise click.UsageError("Name at least one capture.")
    import_extra("scipy", "forge", "The forge")
    check_file_name("--source-dataset", options["source_dataset"])
    overrides: dict[str, dict[str, Any]] = {}
    for key, value in param.items():
        overrides.setdefault(key.partition(".")[0], {})[key.partition(".")[2]] = value
    stages, group = (
        read_pipeline(options["config"], overrides),
        output_root(options["data_root"]) / ASSETS / options["source_dataset"],
    )
    sources, failures = find_sources(captures), 0
    for source in sources:
        try:
            forged = forge_scene(source, group, stages, options["source_subset"], options["force"])
            show(*_report(source.name, forged, stages))
        except (NavArenaError, OSError, MemoryError) as error:
            failures += 1
            show(f"{source.name}: FAILED: {error or 'there is too little memory'}")
    if failures:
        raise click.ClickException(f"{failures} of {len(sources)} captures could not be forged.")


def _report(name: str, forged: Forged, stages: Sequence[Stage]) -> list[str]:
    scene_path = "/".join(forged.folder.parts[-2:])
    processing = forged.manifest.get("processing", {})
    steps = processing.get("steps", [])
    if forged.skipped:
        then = [(step.get("name"), step.get("params", {})) for step in steps]
        is_alike = then == [(stage.name, stage.stored_params) for stage in stages]
        return [f"{name}: already forged as {scene_path}" + ("" if is_alike else ", with other settings: pass --force")]
    region, up = forged.manifest["nav_region"], processing["extrinsic_matrix"][2][:3]
    axis = max(range(3), key=lambda axis: abs(up[axis]))
    up_axis = ("-" if up[axis] < 0 else "") + "xyz"[axis]
    area = f", with {region['area_m2']:,.0f} square metres free" if region else ""
    lines = [f"{name}: forged as {scene_path}, up being nearest to {up_axis}{area}. Look at {forged.folder / PREVIEW}"]
    return lines + [f"  Warning: {step['name']} failed: {step['error']}" for step in steps if "error" in step]
