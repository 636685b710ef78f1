"""Writes the page of each built-in id from its task's docstring. Run it after changing one."""

import inspect
from pathlib import Path

from navarena_gym.envs.registration import NATIVE_IDS, SPLAT_IDS, task_of

FOLDER = Path(__file__).parent / "environments"


def pages() -> dict[Path, str]:
    tasks = {env_id: task_of(env_id) for env_id in NATIVE_IDS | SPLAT_IDS}
    return {FOLDER / f"{task.name}.md": f"# {env_id}\n\n{inspect.getdoc(task)}\n" for env_id, task in tasks.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
