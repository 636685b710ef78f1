"""The learning-curve picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from navarena_gym.storage.files import atomic_write


def draw_curve(path: Path, history: Sequence[Mapping[str, float]], split: str, imitation_steps: int) -> None:
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    millions = [point["steps"] / 1e6 for point in history]
    if imitation_steps:
        axes.axvspan(0, min(imitation_steps / 1e6, millions[-1]), color="0.93", label="imitation")
    for name, label in (("success", "success"), ("spl", "SPL")):
        axes.plot(millions, [point[name] for point in history], marker=".", label=label)
    axes.set(xlabel="million steps", xlim=(0, None), ylim=(0, 1.02))
    axes.set_title(f"Evaluation on {split}", parse_math=False)
    axes.grid(color="0.85")
    axes.legend()
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=100)
