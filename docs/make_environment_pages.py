"""Writes the page of each built-in id from its task's docstring. Run it after changing one."""

import inspect
from pathlib import Path

from navarena_gym.envs.registration import NATIVE_IDS, SPLAT_IDS, task_of

FOLDER = Path(__file__).parent / "environments"


def page(env_id: str) -> str:
    task = task_of(env_id)
    summary, _, sections = inspect.getdoc(task).partition("\n\n")
    picture = f"![A view from an episode, beside its map](../pictures/environments/{task.name}.jpg)"
    example = f'```python\nenv = gymnasium.make("{env_id}")\n```'
    return "\n\n".join([f"# {env_id}", summary, picture, example, sections]) + "\n"


def pages() -> dict[Path, str]:
    return {FOLDER / f"{task_of(env_id).name}.md": page(env_id) for env_id in NATIVE_IDS | SPLAT_IDS}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
