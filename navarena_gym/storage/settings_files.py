"""The one reader of settings: it checks a YAML file or a mapping against type annotations, with pydantic.

Settings are described by a dataclass that extends `Settings` or, where the keys are known only at run time, by
`Keys`. A key that is set to null counts as not given. Pydantic is imported on first use, since that takes a tenth of a
second and most programs read no settings.
"""

import contextlib
import dataclasses
import difflib
import functools
import os
import re
import typing
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

import yaml

from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.settings import describe_choices, settings_of

Parsed = TypeVar("Parsed")
# For these arguments of an environment None is not the default: `tilt_angle: null` takes the look actions away.
_NONE_IS_A_VALUE = {name for name, setting in settings_of(Protocol).items() if setting.takes_none}
_MISSPELLING_SIMILARITY = 0.85
# What a value must be, by the first word of the type of pydantic's error. Its own messages speak of Python's types.
_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "string": "text",
    "list": "a list",
    **dict.fromkeys(("dict", "mapping", "dataclass"), "a mapping of keys to values"),
}

MOST_YAML_BYTES, MOST_YAML_DEPTH, MOST_YAML_VALUES = 1 << 20, 50, 100_000


class InvalidSettingError(SettingError):
    """A key is unknown or missing, or its value is wrong. `key` is its dotted name, such as `ppo.gamma`."""

    key = ""


class Convert:
    """In an `Annotated` type, passes the value through a function before its type is checked.

    The function may raise `ValueError`, with words that follow the key's name.
    """

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return _preceded_by(self._function, handler(source))


class Range:
    """In an `Annotated` type, limits a number or a list's length as `pydantic.Field` does. Booleans are no numbers."""

    def __init__(self, **limits: Any) -> None:
        self._limits = limits

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        schema = {**handler(source), **self._limits, **({"allow_inf_nan": False} if source is float else {})}
        return _preceded_by(lambda value: str(value) if isinstance(value, bool) else value, schema)


class Keys:
    """Describes a mapping whose keys are all optional. Use it alone, or in `Annotated[dict[str, Any], Keys(...)]`.

    The keys `without_effect` are of another program's format. They are accepted with a warning, and dropped.
    """

    def __init__(self, types: Mapping[str, Any], without_effect: Collection[str] = ()) -> None:
        self.types, self.without_effect = types, without_effect

    def select(self, given: Any) -> Any:
        """Return the keys of `given` that have a value and an effect, or raise `SettingError` for an unknown one."""
        if not isinstance(given, Mapping):
            return given
        for key in given:
            if key not in self.types and key not in self.without_effect:
                raise _invalid(str(key), f"Unknown key {key!r}. {describe_choices(key, self.types)}")
        present = {key: value for key, value in given.items() if value is not None}
        if ignored := [key for key in present if key in self.without_effect]:
            warnings.warn(f"These settings have no effect here: {', '.join(ignored)}", stacklevel=1)
        return {key: value for key, value in present.items() if key in self.types}

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        fields = {
            key: core_schema.typed_dict_field(handler.generate_schema(annotation), required=False)
            for key, annotation in self.types.items()
        }
        return _preceded_by(self.select, core_schema.typed_dict_schema(fields))


class Settings:
    """The base of a dataclass whose fields are the keys of a settings file, or of a section of one.

    A rule that spans several fields goes in `__post_init__`, and raises `SettingError`.
    """

    _without_effect: ClassVar[tuple[str, ...]] = ()  # As in `Keys`.

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        return _preceded_by(_keys_of(source).select, handler(source))


def _as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) or isinstance(value, os.PathLike) else value


def _without_nulls(given: Any, kept: Collection[str] = ()) -> Any:
    if not isinstance(given, Mapping):
        return given
    return {key: value for key, value in given.items() if value is not None or key in kept}


Arguments = Annotated[dict[str, Any], Convert(_without_nulls)]  # Keywords that whatever receives them checks.
EnvKeywords = Annotated[dict[str, Any], Convert(lambda given: _without_nulls(given, _NONE_IS_A_VALUE))]
Text = Annotated[str, Convert(_as_text)]  # A name stays a name, even if YAML reads it as a number.
Texts = Annotated[list[Text], Convert(lambda value: [value] if isinstance(value, str | int) else value)]
Number = Annotated[float, Range()]
Positive = Annotated[float, Range(gt=0)]
NonNegative = Annotated[float, Range(ge=0)]
Integer = Annotated[int, Range()]
Count = Annotated[int, Range(ge=1)]


@typing.overload
def parse_settings(kind: Keys, given: Any, section: str = "", other_keys: bool = False) -> dict[str, Any]: ...
@typing.overload
def parse_settings(kind: type[Parsed], given: Any, section: str = "", other_keys: bool = False) -> Parsed: ...
def parse_settings(kind: Any, given: Any, section: str = "", other_keys: bool = False) -> Any:
    """Check a mapping against `kind`, a `Settings` dataclass or `Keys`, and convert its values to their types.

    The keys in messages begin with `section`. With `other_keys`, unknown keys at the top level belong to some other
    reader, and are skipped.
    """
    import pydantic

    if other_keys and isinstance(given, Mapping):
        given = _without_other_keys(given, kind)
    try:
        return _validator(kind).validate_python(given)
    except pydantic.ValidationError as error:
        raise _explain(error.errors()[0], section) from None


def read_settings(path: Path, kind: type[Parsed], other_keys: bool = False) -> Parsed:
    """Read a YAML file into `kind`. With `other_keys`, another program's keys are skipped, but not a misspelt one."""
    with errors_in_file(path):
        given = read_yaml(path)
        return parse_settings(kind, _without_other_keys(given, kind, strict=True) if other_keys else given)


def validate_fields(settings: Any, kind: Any) -> None:
    """Check and convert the fields that `settings` has from `kind`, for a dataclass that programs also make directly.

    Call this first in its `__post_init__`. A field that is None takes its default.
    """
    fields = dataclasses.fields(kind)
    values = parse_settings(_keys_of(kind), {field.name: getattr(settings, field.name) for field in fields})
    for field in fields:
        default = field.default_factory() if callable(field.default_factory) else field.default
        if field.name not in values and default is dataclasses.MISSING:
            raise SettingError(f"{field.name} is missing")
        object.__setattr__(settings, field.name, values.get(field.name, default))


@contextlib.contextmanager
def errors_in_file(path: Path | None, overridden: Collection[str] = ()) -> Iterator[None]:
    """Name the file `path`, if there is one, in any `SettingError` that the block raises.

    The `overridden` keys came from elsewhere, such as the command line, so their errors are left alone.
    """
    try:
        yield
    except SettingError as error:
        key = f"{getattr(error, 'key', '')}."
        if path is None or any(key.startswith(f"{name}.") for name in overridden):
            raise
        raise FileFormatError(path, str(error)) from None


def _preceded_by(function: Callable[[Any], Any], schema: Any) -> Any:
    from pydantic_core import core_schema

    return core_schema.no_info_before_validator_function(function, schema)


@functools.lru_cache(maxsize=64)
def _validator(kind: Any) -> Any:
    import pydantic

    return pydantic.TypeAdapter(Annotated[dict, kind] if isinstance(kind, Keys) else kind)


@functools.cache
def _keys_of(kind: Any) -> Keys:
    annotations = typing.get_type_hints(kind, include_extras=True)
    return Keys({field.name: annotations[field.name] for field in dataclasses.fields(kind)}, kind._without_effect)


def _without_other_keys(given: Mapping[Any, Any], kind: Any, strict: bool = False) -> dict[str, Any]:
    keys = kind if isinstance(kind, Keys) else _keys_of(kind)
    known = [*keys.types, *keys.without_effect]
    for key in given:
        if key not in known and (near := difflib.get_close_matches(str(key), known, 1, _MISSPELLING_SIMILARITY)):
            message = f"The key {key!r} is not known here. Did you mean {near[0]!r}?"
            if not strict:  # A user's class may read this very key.
                warnings.warn(message, stacklevel=1)
            elif near[0] not in given:
                raise SettingError(message)
    return {key: value for key, value in given.items() if key in known}


def _explain(problem: Any, section: str) -> InvalidSettingError:
    """Put one of pydantic's errors in terms of the file."""
    key = ".".join(str(part) for part in (section, *problem["loc"]) if part not in ("", "[key]"))
    kind, value, context = problem["type"], problem["input"], problem.get("ctx", {})
    subject = key or "the settings"
    if isinstance(cause := context.get("error"), SettingError):
        message = f"In {key}: {cause}" if key else str(cause)
        key = ".".join(filter(None, (key, getattr(cause, "key", ""))))
    elif kind == "missing":
        message = f"{key} is missing"
    elif kind == "literal_error":
        choices = re.findall(r"'(.*?)'", context["expected"])
        message = f"Unknown {key} {value!r}. {describe_choices(value, choices)}"
    elif kind in ("too_short", "too_long"):
        limit = f"at least {context['min_length']}" if kind == "too_short" else f"at most {context['max_length']}"
        message = f"{subject} must have {limit} entries, not {value!r:.80}"
    elif expected := _EXPECTED.get(kind.partition("_")[0]):
        message = f"{subject} must be {expected}, not {value!r:.80}"
    else:
        message = f"{subject} {cause or problem['msg'].replace('Input should', 'must')}, not {value!r:.80}"
    return _invalid(key, message)


def _invalid(key: str, message: str) -> InvalidSettingError:
    error = InvalidSettingError(message)
    error.key = key
    return error


class Loader(yaml.SafeLoader):
    """Reads 1e-4 as a number, which YAML 1.1 does not. Refuses repeated keys and runaway nesting."""

    def __init__(self, stream: Any) -> None:
        super().__init__(stream)
        self._depth = 0
        self._sizes: dict[int, int] = {}  # With aliases written out, since a few lines can stand for billions.

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        if self._depth > MOST_YAML_DEPTH:
            raise yaml.YAMLError(f"it is nested more than {MOST_YAML_DEPTH} deep")
        is_alias = self.check_event(yaml.AliasEvent)
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if is_alias and id(node) not in self._sizes:
            raise yaml.YAMLError("an alias refers to the value that holds it")
        if not is_alias:
            if isinstance(node, yaml.MappingNode):
                self._refuse_repeated_keys(node)
            self._sizes[id(node)] = size = 1 + sum(self._sizes[id(child)] for child in _children(node))
            if size > MOST_YAML_VALUES:
                raise yaml.YAMLError(f"it has more than {MOST_YAML_VALUES:,} values")
        return node

    def _refuse_repeated_keys(self, mapping: yaml.MappingNode) -> None:
        """PyYAML would keep only the last. A key may still override one that `<<` brings in."""
        lines: dict[Any, int] = {}
        for node, _ in mapping.value:
            if isinstance(node, yaml.ScalarNode) and node.tag in self.yaml_constructors:
                key, line = self.construct_object(node), node.start_mark.line + 1
                if key in lines:
                    raise yaml.YAMLError(f"the key {node.value!r} on line {line} repeats that on line {lines[key]}")
                lines[key] = line


Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), "-+0123456789")


def read_yaml(path: Path) -> dict[Any, Any]:
    """Read a YAML file that holds a mapping."""
    if not path.is_file():
        raise DataNotFoundError(f"There is no file at {path}")
    if path.stat().st_size > MOST_YAML_BYTES:
        raise FileFormatError(path, f"too large for a YAML file: the limit is {MOST_YAML_BYTES:,} bytes")
    try:
        content = yaml.load(path.read_bytes(), Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise FileFormatError(path, f"not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise FileFormatError(path, "it must be a mapping of settings to values")
    return content


def _children(node: yaml.Node) -> list[yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        return node.value if isinstance(node, yaml.SequenceNode) else []
    return [part for pair in node.value for part in pair]
