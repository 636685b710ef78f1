"""Lets a checkpoint decide its agent, by asking each registered agent class whether it is one of its own."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from navarena_gym.benchmark.agents.loading import find_agent_class
from navarena_gym.core.errors import DataNotFoundError, MissingExtraError, SettingError
from navarena_gym.core.registry import AGENTS
from navarena_gym.core.settings import describe_choices


class _Recognisers(NamedTuple):
    by_agent: dict[str, Callable[[str], bool]]
    shipped_names: list[str]
    problems: list[str]  # Why some agents could not be asked.


def agent_for_checkpoint(ckpt_path: str) -> str:
    """Return the name of the one registered agent that recognises a checkpoint's file, folder or name."""
    recognisers = _registered_recognisers()
    names = [name for name, recognises in recognisers.by_agent.items() if recognises(ckpt_path)]
    if len(names) == 1:
        return names[0]
    if names:
        raise SettingError(f"The agents {' and '.join(names)} each recognise {ckpt_path}: choose with --agent-class")
    not_asked = "".join(f"\nOne agent could not be asked. {problem}" for problem in recognisers.problems)
    if not Path(ckpt_path).expanduser().exists():
        choices = describe_choices(ckpt_path, recognisers.shipped_names)
        raise DataNotFoundError(f"The checkpoint {ckpt_path!r} is no file and is not shipped. {choices}{not_asked}")
    raise SettingError(
        f"No agent recognises {ckpt_path}, so it is damaged or of a kind that none of these runs: "
        f"{', '.join(recognisers.by_agent)}. For a model of your own, pass --agent-class.{not_asked}"
    )


def checkpoints_in(folder: Path, agent_class: str | type | None) -> list[Path]:
    """Return a folder's zips and the files that `agent_class`, or any agent, recognises, in numerical order."""
    if agent_class:
        own = getattr(find_agent_class(agent_class), "recognises_checkpoint", None)
        recognisers = [own] if own else []
    else:
        recognisers = list(_registered_recognisers().by_agent.values())
    files = (path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    found = (path for path in files if path.suffix.lower() == ".zip" or any(one(str(path)) for one in recognisers))
    return sorted(found, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name))


def _registered_recognisers() -> _Recognisers:
    found = _Recognisers({}, [], [])
    for name in AGENTS.names():
        try:
            agent_class = AGENTS.get(name)
        except (MissingExtraError, SettingError) as error:  # One broken plugin must not stop the others.
            found.problems.append(str(error))
            continue
        if hasattr(agent_class, "recognises_checkpoint"):
            found.by_agent[name] = agent_class.recognises_checkpoint
            found.shipped_names.extend(getattr(agent_class, "shipped_checkpoints", list)())
    return found
