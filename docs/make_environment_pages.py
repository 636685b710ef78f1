"""Writes `docs/environments/` from the tasks' docstrings and the settings' declarations. Run it after changing one."""

import ast
import inspect
import itertools
import typing
from pathlib import Path

from navarena_gym import Protocol
from navarena_gym.envs.arguments import ARGUMENTS, EnvOptions
from navarena_gym.envs.episode_source import EpisodeSource
from navarena_gym.envs.registration import NATIVE_IDS, SPLAT_IDS, task_of
from navarena_gym.tasks.splat_tasks import SplatTask

FOLDER = Path(__file__).parent / "environments"
SECTIONS = {  # Gymnasium's, each with what it says where a task's docstring leaves it out.
    "Description": "",
    "Action Space": "",
    "Observation Space": "",
    "Rewards": "[Progress, a step penalty and a success bonus](../environments.md#reward).",
    "Starting State": "",
    "Episode End": "",
    "Arguments": "",
    "Version History": "- v0: the first version.",
}
GROUPS = {
    EpisodeSource: "## Which episodes\n\n[Data](../data.md), [Built-in splits](../splits.md) and "
    "[Your own scene](../own-scenes.md) explain these.",
    Protocol: "## The protocol's settings\n\nEach is a field of `navarena_gym.Protocol`. Lengths are metres, angles "
    "are degrees and sizes are (height, width). These defaults are R2R-CE's, and each id's page has its own.",
    EnvOptions: "## Other options",
}


def task_page(title: str, documented: type, env_ids: list[str]) -> str:
    summary, *parts = inspect.getdoc(documented).split("\n\n## ")
    texts = SECTIONS | dict(part.split("\n\n", 1) for part in parts)
    texts["Arguments"] = f"It takes [the arguments of every environment](arguments.md).\n{texts['Arguments']}"
    sections = "\n\n".join(f"## {heading}\n\n{text}" for heading, text in texts.items())
    names = (task_of(env_id).name for env_id in env_ids)
    images = (
        f"![A view from an episode of {name}, beside its map](../pictures/environments/{name}.jpg)" for name in names
    )
    example = "\n".join(["```python", *(f'env = gymnasium.make("{env_id}")' for env_id in env_ids), "```"])
    return "\n\n".join([f"# {title}", summary, "\n".join(images), example, sections]) + "\n"


def settings_table(kind: type) -> str:
    """A row for each field of `kind` that is an argument, with the string that stands below the field."""
    rows = ["| Argument | Default | Meaning |", "|---|---|---|"]
    for field, below in itertools.pairwise(ast.parse(inspect.getsource(kind)).body[0].body):
        if isinstance(field, ast.AnnAssign) and (name := field.target.id) in ARGUMENTS:
            meaning, annotation = " ".join(below.value.value.split()), ARGUMENTS[name].annotation
            for option in (annotation, *typing.get_args(annotation)):
                if typing.get_origin(option) is typing.Literal and len(choices := typing.get_args(option)) > 1:
                    meaning += f" One of {', '.join(f'`{choice}`' for choice in choices)}."
            rows.append(f"| `{name}` | `{getattr(kind, name)!r}` | {meaning} |")
    return "\n".join(rows)


def arguments_page() -> str:
    opening = (
        "# Arguments\n\nThese are all the keywords of `gymnasium.make`, `gymnasium.make_vec` and `--env-arg` for an id "
        "that runs a task. [Environments](../environments.md#arguments) says how they combine, and what None means."
    )
    return "\n\n".join([opening, *(f"{text}\n\n{settings_table(kind)}" for kind, text in GROUPS.items())]) + "\n"


def pages() -> dict[Path, str]:
    texts = {task_of(env_id).name: task_page(env_id, task_of(env_id), [env_id]) for env_id in NATIVE_IDS}
    texts |= {"Splat": task_page("The splat ids", SplatTask, list(SPLAT_IDS)), "arguments": arguments_page()}
    return {FOLDER / f"{name}.md": text for name, text in texts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
