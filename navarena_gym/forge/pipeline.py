"""`pipeline.yaml`: which steps run, in what order and with what parameters."""

import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from navarena_gym.core.errors import FileFormatError, NavArenaError, SettingError
from navarena_gym.core.settings import check_choice
from navarena_gym.forge.step import Capture, StepRegistry
from navarena_gym.forge.steps import BUILT_IN_STEPS
from navarena_gym.storage.yaml_files import read_yaml

_OPTIONAL_STEPS = ("valid_region_estimate", "compress_ply")


class StepError(NavArenaError, RuntimeError):
    """A step that the scene cannot do without has failed."""


@dataclass(frozen=True)
class Stage:
    name: str
    fatal: bool
    params: Mapping[str, Any] = field(default_factory=dict)

    @property
    def stored_params(self) -> Any:
        return json.loads(json.dumps(self.params, default=str))

    def run(self, capture: Capture) -> dict[str, Any]:
        """Its entry in the manifest. A step that fails and is not fatal leaves none of its files."""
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


def read_pipeline(path: Path | None, overrides: Mapping[str, Mapping[str, Any]]) -> list[Stage]:
    """Without a file, the four built-in steps. `overrides` adds parameters, by the step's name."""
    entries = read_yaml(path).get("steps") if path else [{"name": name} for name in BUILT_IN_STEPS]
    try:
        if not isinstance(entries, Sequence) or not all(isinstance(entry, Mapping) for entry in entries):
            raise SettingError("`steps` must be a list of mappings, each with a name")
        stages = [_stage(entry, overrides) for entry in entries if entry.get("enabled", True)]
        for name in overrides:
            check_choice("step to set a parameter of:", name, [stage.name for stage in stages])
    except SettingError as error:
        raise (FileFormatError(path, str(error)) if path else error) from None
    return stages


def _stage(entry: Mapping[str, Any], overrides: Mapping[str, Mapping[str, Any]]) -> Stage:
    for key in entry:
        check_choice("key of a step:", key, ("name", "enabled", "fatal", "params", "description"))
    name, params = str(entry.get("name")), entry.get("params") or {}
    if not isinstance(params, Mapping):
        raise SettingError(f"the params of {name} must be a mapping")
    stage = Stage(name, bool(entry.get("fatal", name not in _OPTIONAL_STEPS)), {**params, **overrides.get(name, {})})
    StepRegistry.init(name, stage.params)  # So that a bad parameter stops the command, and not each scene in turn.
    return stage
