"""`--config`: a YAML file of settings, under the flags' names or in NavArena's `EvalCfg` form. Flags come first."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any, Literal

import click

from navarena_gym.compat.configs import EvalCfg
from navarena_gym.core.errors import SettingError
from navarena_gym.storage.settings_files import (
    Convert,
    EnvKeywords,
    Integer,
    Keys,
    Number,
    errors_in_file,
    parse_settings,
    read_yaml,
)

MAPPINGS, CUSTOM_EVALUATION = "navarena.mappings", "navarena.custom_evaluation"
_MAPPING_KEYS = ("env_args", "agent_args", "format_args")
_FLAG_TYPES: dict[str, Any] = {"integer": Integer, "float": Number, "boolean": bool}
_SECTIONS = [field.name for field in dataclasses.fields(EvalCfg)]


def read_config(context: click.Context, option: click.Parameter, name: str | None) -> None:
    """Make the settings of the `--config` file `name` the defaults of the command's flags.

    The context's `meta` gets the `K=V` settings, and the config of a custom evaluation.
    """
    if not name:
        return
    path = Path(name).expanduser()
    with errors_in_file(path):
        settings = _as_flags(_with_underscores(read_yaml(path)), context)
    context.meta[MAPPINGS] = {key: settings.pop(key) for key in _MAPPING_KEYS if key in settings}
    context.default_map = settings


def _with_underscores(content: dict[Any, Any]) -> dict[str, Any]:
    renamed: dict[str, Any] = {}
    for key, value in content.items():
        if (name := str(key).replace("-", "_")) in renamed:
            raise SettingError(f"the key {name!r} is given twice, with - and with _")
        renamed[name] = value
    return renamed


def _annotation_of(flag: click.Parameter) -> Any:
    """Click converts the value again later, but it would round 2.5 down, and could not name the file."""
    if flag.name in _MAPPING_KEYS:
        return EnvKeywords
    annotation = _FLAG_TYPES.get(flag.type.name.removesuffix(" range"), Annotated[Any, Convert(_refuse_mapping)])
    if isinstance(flag.type, click.Choice):
        annotation = Literal[tuple(flag.type.choices)]
    if flag.multiple:
        return Annotated[list[annotation], Convert(lambda value: value if isinstance(value, list) else [value])]  # type: ignore[valid-type]
    return annotation


def _refuse_mapping(value: Any) -> Any:
    if isinstance(value, dict):
        raise ValueError("must be a single value")
    return value


def _as_flags(content: dict[str, Any], context: click.Context) -> dict[str, Any]:
    flags = {str(flag.name): _annotation_of(flag) for flag in context.command.params if flag.expose_value}
    # `env` and `dataset` are a name as flags, and a section in NavArena's form.
    sections = {
        key: value
        for key, value in content.items()
        if key in _SECTIONS and (key not in flags or isinstance(value, dict))
    }
    others = {key: value for key, value in content.items() if key not in sections}
    own = parse_settings(Keys(dict.fromkeys(_SECTIONS, Any) | flags), others)
    if not sections:
        return own
    config = parse_settings(EvalCfg, sections)
    if not config.is_built_in:
        context.meta[CUSTOM_EVALUATION] = config
        return {"agent_class": config.agent.agent_type, "output_dir": str(config.output_dir), **own}
    translated = config.as_settings()
    return translated | own | {key: translated.get(key, {}) | own.get(key, {}) for key in _MAPPING_KEYS[:2]}
