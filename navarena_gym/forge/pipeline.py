"""`pipeline.yaml`: which steps run, in what order and with what parameters."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from navarena_gym.core.errors import NavArenaError, SettingError
from navarena_gym.core.settings import check_choice
from navarena_gym.forge.step import Capture, StepRegistry
from navarena_gym.forge.steps import BUILT_IN_STEPS
from navarena_gym.storage.settings_files import Settings, Text, errors_in_file, read_settings

_OPTIONAL_STEPS = ("valid_region_estimate", "compress_ply")


class StepError(NavArenaError, RuntimeError):
    """A step that the scene cannot do without has failed."""


@dataclass(frozen=True)
class Stage:
    """A step as a pipeline lists it.

    Args:
        name: The step's registered name.
        fatal: Whether the scene fails if this step does.
        params: The step's parameters.
    """

    name: str
    fatal: bool
    params: Mapping[str, Any] = field(default_factory=dict)

    @property
    def stored_params(self) -> Any:
        """The parameters as the manifest records them."""
        return json.loads(json.dumps(self.params, default=str))

    def run(self, capture: Capture) -> dict[str, Any]:
        """Run the step, and return its entry in the manifest. One that fails and is not fatal leaves no files."""
        start, before = time.perf_counter(), set(capture.folder.iterdir())
        entry = {"name": self.name, "params": self.stored_params, "status": "success"}
        try:
            step = StepRegistry.init(self.name, self.params)
            if step.validate(capture) is False:
                raise SettingError("its validate refused the scene")
            step.process(capture)
            step.save(capture)
        except Exception as error:
            reason = str(error) if isinstance(error, NavArenaError) else repr(error)
            if self.fatal or isinstance(error, OSError):
                raise StepError(f"{self.name}: {reason}") from error
            for file in filter(Path.is_file, set(capture.folder.iterdir()) - before):
                file.unlink()
            entry |= {"status": "failed", "error": reason}
        return entry | {"duration_s": round(time.perf_counter() - start, 2)}


@dataclass(frozen=True)
class _Entry(Settings):
    name: Text
    enabled: bool = True
    fatal: bool | None = None
    params: dict[Text, Any] = field(default_factory=dict)
    description: Any = None


@dataclass(frozen=True)
class _PipelineFile(Settings):
    steps: list[_Entry]


def read_pipeline(path: Path | None, overrides: Mapping[str, Mapping[str, Any]]) -> list[Stage]:
    """Return the enabled steps of a `pipeline.yaml`, or the four built-in ones, with `overrides` by step.

    Their parameters are checked now, so that a bad one stops the command and not each scene in turn.
    """
    entries = read_settings(path, _PipelineFile, other_keys=True).steps if path else map(_Entry, BUILT_IN_STEPS)
    stages = []
    for entry in entries:
        if entry.enabled:
            own = overrides.get(entry.name, {})
            fatal = entry.name not in _OPTIONAL_STEPS if entry.fatal is None else entry.fatal
            stages.append(Stage(entry.name, fatal, {**entry.params, **own}))
            with errors_in_file(path, overridden=own):
                StepRegistry.init(entry.name, stages[-1].params)
    for name in overrides:
        check_choice("step to set a parameter of:", name, [stage.name for stage in stages])
    return stages
