"""navarena onnx"""

from pathlib import Path
from typing import Any

import click

from navarena_gym.cli.display import new_table, show
from navarena_gym.cli.options import environment_options, imports_option


@click.command("onnx")
@click.option("--ckpt-path", required=True, help="A zip from `navarena train`, or a shipped checkpoint's name.")
@click.option("--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The .onnx file.")
@environment_options
@imports_option(expose_value=False)
@click.option("--trust-checkpoint", is_flag=True, help="Import the classes that it names, which runs their code.")
@click.option(
    "--num-episodes", "episodes", type=click.IntRange(min=1), default=20, show_default=True, help="For the check."
)
@click.option("--tolerance", type=float, default=1e-4, show_default=True, help="The most that a logit may differ.")
def command(ckpt_path: str, output: Path, **options: Any) -> None:
    """Export a policy with its preprocessing and its memory, and check the file on whole episodes."""
    from navarena_agents.policies.onnx.export import export_onnx  # So that `navarena --help` needs no PyTorch.

    exported = export_onnx(ckpt_path, output, **options)
    table = new_table("", "name", "type", "shape")
    for role, arrays in (("input", exported.inputs), ("output", exported.outputs)):
        for name, values in arrays.items():
            table.add_row(role, name, str(values.dtype), str(values.shape))
    show(
        table,
        f"Over {options['episodes']} whole episodes, or {exported.steps:,} steps, onnxruntime matches PyTorch within "
        f"{exported.error:.1e}.",
        f"Wrote {output}",
    )
