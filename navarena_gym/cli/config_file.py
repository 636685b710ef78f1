"""`--config`: a YAML file of settings, under the flags' names or in NavArena's `EvalCfg` form. Flags come first."""

import dataclasses
from pathlib import Path
from typing import Any

import click

from navarena_gym.compat.configs import EvalCfg
from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.core.settings import check_choice
from navarena_gym.storage.yaml_files import read_yaml

MAPPINGS, CUSTOM_EVALUATION = "navarena.mappings", "navarena.custom_evaluation"
_MAPPING_KEYS = ("env_args", "agent_args")
_SECTIONS = [field.name for field in dataclasses.fields(EvalCfg)]


def read_config(context: click.Context, option: click.Parameter, name: str | None) -> None:
    if not name:
        return
    path = Path(name).expanduser()
    content = read_yaml(path)
    try:
        settings = _as_flags({str(key).replace("-", "_"): value for key, value in content.items()}, context)
    except SettingError as error:
        raise FileFormatError(path, str(error)) from error
    context.meta[MAPPINGS] = {key: settings.pop(key) for key in _MAPPING_KEYS if key in settings}
    for flag in context.command.params:
        if flag.multiple and not isinstance(settings.get(str(flag.name), []), list):
            settings[str(flag.name)] = [settings[str(flag.name)]]
    context.default_map = settings


def _as_flags(content: dict[str, Any], context: click.Context) -> dict[str, Any]:
    flags = [str(flag.name) for flag in context.command.params if flag.expose_value]
    # `env` and `dataset` are a name as flags, and a section in NavArena's form.
    old = {
        key: value
        for key, value in content.items()
        if key in _SECTIONS and (key not in flags or isinstance(value, dict))
    }
    own = {key: value for key, value in content.items() if key not in old and value is not None}
    for key, value in own.items():
        check_choice("key", key, dict.fromkeys([*flags, *_SECTIONS]))
        if isinstance(value, dict) != (key in _MAPPING_KEYS):
            raise SettingError(f"{key} must {'' if key in _MAPPING_KEYS else 'not '}be a mapping")
    if not old:
        return own
    config = EvalCfg(**old)
    if not config.is_built_in:
        context.meta[CUSTOM_EVALUATION] = config
        return {"agent_class": config.agent.agent_type, "output_dir": str(config.output_dir), **own}
    translated = config.as_settings()
    return translated | own | {key: translated.get(key, {}) | own.get(key, {}) for key in _MAPPING_KEYS}
