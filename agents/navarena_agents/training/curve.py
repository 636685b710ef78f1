"""The learning-curve picture."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from navarena_agents.training.validation import Evaluation, values_of
from navarena_gym.storage.files import atomic_write

# These lie between 0 and 1, so they share a panel.
_SHARE_LABELS = {"success": "success", "spl": "SPL"}


def draw_curve(path: Path, history: Sequence[Evaluation], names: Sequence[str], split: str, imitation: int) -> None:
    """Plot a run's evaluations against its steps.

    Args:
        path: The PNG file to write.
        history: The evaluations so far.
        names: The values to plot.
        split: What the title calls the episodes.
        imitation: How many of the first steps were imitation. They are shaded.
    """
    shares = [name for name in names if name in _SHARE_LABELS]
    panels = [shares] * bool(shares) + [[name] for name in names if name not in shares]
    figure = Figure(figsize=(6, 1.6 + 1.6 * len(panels)), layout="constrained")
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    millions = [evaluation["steps"] / 1e6 for evaluation in history]
    for axes, panel in zip(column, panels):
        if imitation:
            axes.axvspan(0, min(imitation / 1e6, millions[-1]), color="0.93", label="imitation")
        for name in panel:
            values = [values_of(evaluation).get(name) for evaluation in history]
            axes.plot(millions, values, marker=".", label=_SHARE_LABELS.get(name))
        axes.grid(color="0.85")
        if panel is shares:
            axes.set_ylim(0, 1.02)
            axes.legend()
        else:
            axes.set_ylabel(panel[0], parse_math=False)
    column[0].set_title(f"Evaluation on {split}", parse_math=False)
    column[-1].set(xlabel="million steps", xlim=(0, None))
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=100)
