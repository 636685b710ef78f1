"""Each id's page is its task's docstring, in Gymnasium's sections."""

import inspect
from pathlib import Path

import pytest

from navarena_gym.envs.registration import NATIVE_IDS, SPLAT_IDS, task_of

PAGES = Path(__file__).resolve().parents[2] / "docs" / "environments"
SECTIONS = (
    "Description",
    "Action Space",
    "Observation Space",
    "Rewards",
    "Starting State",
    "Episode End",
    "Arguments",
    "Version History",
)


@pytest.mark.parametrize("env_id", [*NATIVE_IDS, *SPLAT_IDS])
def test_the_page_is_the_tasks_docstring(env_id):
    task = task_of(env_id)
    page = (PAGES / f"{task.name}.md").read_text(encoding="utf-8")
    summary, _, sections = inspect.getdoc(task).partition("\n\n")
    assert page.startswith(f"# {env_id}\n\n{summary}\n") and page.endswith(f"\n{sections}\n"), (
        "run docs/make_environment_pages.py"
    )
    assert tuple(line[3:] for line in page.splitlines() if line.startswith("## ")) == SECTIONS
