"""Metric packs: modules with a list `METRIC_PACK` of dictionaries, in the format of RoboMetrics 0.3."""

import dataclasses
import difflib
import inspect
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import import_users_code
from navarena_gym.core.settings import describe_choices
from navarena_gym.metrics.navigation_pack import METRIC_PACK

# A pack may ask for the two paths under any of these names.
PREDICTION_NAMES = ("prediction", "pred", "predictions", "traj", "trajectory", "ego_traj")
GROUND_TRUTH_NAMES = ("ground_truth", "gt", "ref", "reference")

_HIGHER_ENDINGS = ("_score", "_rate", "_accuracy", "_diversity", "_smoothness", "success_rate", "feasibility")
_RATES_OF_HARM = (
    "collision",
    "lane_departure",
    "miss",
    "near_miss",
    "offroad",
    "physics_violation",
    "joint_limit_violation",
)


@dataclass(frozen=True)
class MetricResult:
    """One metric's value. A pack's function may return one.

    Args:
        name: The metric's name.
        value: Its value, which is NaN if it could not be computed.
        unit: The value's unit.
        passed: Whether the value reached the threshold, if there was one.
        threshold: That threshold.
        metadata: Anything else, such as the `error` that prevented a value.
    """

    name: str
    value: float
    unit: str = ""
    passed: bool | None = None
    threshold: float | None = None
    metadata: dict[str, Any] = field(default_factory=dict)

    def __float__(self) -> float:
        """RoboMetrics accepts another library's result only as a number."""
        return float(self.value)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as strict JSON values, in which a value that is not finite is None."""
        if math.isfinite(self.value):
            return dict(vars(self))
        note = {"value_serialization": {"original": str(self.value), "json_value": None}}
        return vars(self) | {"value": None, "metadata": self.metadata | note}


class UnknownMetricError(SettingError, KeyError):
    """No metric of the registry has that name or alias."""

    __str__ = Exception.__str__  # KeyError's would put the message in quotes.


@dataclass(frozen=True)
class MetricDefinition:
    """An entry of a pack.

    Args:
        name: The metric's name.
        fn: The function, which takes its inputs as keywords.
        category: The group that it is listed under.
        unit: The unit of its value.
        description: One line on what it measures.
        required_inputs: The names of the inputs without which it cannot be computed.
        default_kwargs: Optional inputs, each with the value to use in its absence.
        aliases: Other names for it.
        reference: Where it was defined.
        is_novel: Whether the pack's authors introduced it.
        higher_is_better: Which way is better, for thresholds.
        compatibility: Takes all the inputs, and says whether the metric suits them.
    """

    name: str
    fn: Callable[..., Any]
    category: str
    unit: str = ""
    description: str = ""
    required_inputs: tuple[str, ...] = ()
    default_kwargs: Mapping[str, Any] = field(default_factory=dict)
    aliases: tuple[str, ...] = ()
    reference: str = ""
    is_novel: bool = False
    higher_is_better: bool = False
    compatibility: Callable[[Mapping[str, Any]], bool] | None = None

    def why_unfit(self, inputs: Mapping[str, Any]) -> str | None:
        """Return why the metric cannot be computed from `inputs`, or None if it can."""
        if missing := [name for name in self.required_inputs if name not in inputs]:
            return f"it needs {', '.join(missing)}"
        return "the inputs do not suit it" if self.compatibility and not self.compatibility(inputs) else None

    def compute(self, inputs: Mapping[str, Any], extras: Mapping[str, Any] | None = None) -> MetricResult:
        """Call `fn` with the `inputs` that it asks for and with `extras`, and reduce its answer to one number."""
        if reason := self.why_unfit(inputs):
            raise SettingError(reason)
        arguments = {name: inputs[name] for name in self.required_inputs}
        arguments |= {name: inputs.get(name, default) for name, default in self.default_kwargs.items()}
        # Each metric gets copies, so that one which works in place cannot change the next one's inputs.
        copies = {name: value.copy() if isinstance(value, np.ndarray) else value for name, value in arguments.items()}
        answer = self.fn(**copies | dict(extras or {}))
        if hasattr(answer, "value"):
            unit, metadata = getattr(answer, "unit", ""), dict(getattr(answer, "metadata", {}))
            return MetricResult(self.name, float(answer.value), unit, metadata=metadata)
        return MetricResult(self.name, _reduced(answer))

    def as_json(self) -> dict[str, Any]:
        """Return the entry as plain values, with the name of its function."""
        return vars(self) | {
            "fn": getattr(self.fn, "__name__", repr(self.fn)),
            "compatibility": bool(self.compatibility),
        }


def _reduced(answer: Any) -> float:
    if not np.ndim(answer):
        return float(answer)
    values = np.asarray(answer, float)
    if values.ndim >= 2 and values.shape[-1] in (2, 3):
        values = np.linalg.norm(values, axis=-1)
    return float(values[np.isfinite(values)].mean()) if np.isfinite(values).any() else math.nan


def normalized(name: str) -> str:
    """Return `name` in lower case, with underscores for hyphens and spaces."""
    return str(name).strip().lower().replace("-", "_").replace(" ", "_")


class MetricRegistry:
    """The entries of packs, by name. A new registry is empty. Names and aliases share one namespace."""

    def __init__(self) -> None:
        self._by_name: dict[str, MetricDefinition] = {}

    def register(self, name: str, fn: Callable[..., Any], **details: Any) -> MetricDefinition:
        """Register one metric, and return its definition.

        Args:
            name: Its name.
            fn: Its function.
            **details: Its `category`, and any other field of `MetricDefinition`.
        """
        return self.register_many([{"name": name, "fn": fn, **details}])[0]

    def register_many(self, entries: Iterable[Mapping[str, Any]]) -> list[MetricDefinition]:
        """Register several metrics, and return their definitions. On an error, none is registered.

        Args:
            entries: A dictionary of the fields of `MetricDefinition` for each.

        Raises:
            SettingError: If an entry is malformed, or a name is taken.
        """
        definitions, by_name = list(map(_definition, entries)), dict(self._by_name)
        for definition in definitions:
            for name in (definition.name, *definition.aliases):
                if by_name.setdefault(name, definition) is not definition:
                    raise SettingError(f"The metric name {name!r} is already registered")
        self._by_name = by_name
        return definitions

    def get(self, name: str) -> MetricDefinition:
        """Return the metric that has `name` as its name or alias, or raise `UnknownMetricError`."""
        if normalized(name) not in self._by_name:
            raise UnknownMetricError(f"Unknown metric {name!r}. {describe_choices(name, self._by_name)}")
        return self._by_name[normalized(name)]

    def unregister(self, name: str) -> MetricDefinition:
        """Remove the metric called `name`, with its aliases, and return it."""
        removed = self.get(name)
        self._by_name = {key: definition for key, definition in self._by_name.items() if definition is not removed}
        return removed

    def known_names(self) -> list[str]:
        """Return every name and alias."""
        return list(self._by_name)

    def list_metrics(self, category: str | None = None) -> list[MetricDefinition]:
        """Return every metric once, or only those of `category`."""
        definitions = (definition for name, definition in self._by_name.items() if name == definition.name)
        return [one for one in definitions if category is None or one.category.lower() == category.lower()]

    def categories(self) -> list[str]:
        """Return the names of the categories, sorted."""
        return sorted({definition.category for definition in self._by_name.values()})


def _definition(entry: Mapping[str, Any]) -> MetricDefinition:
    for key in ("name", "fn", "category"):
        if not isinstance(entry, Mapping) or key not in entry:
            raise SettingError(f"A metric is a dictionary with a {key!r}, which {entry!r:.80} lacks")
    name, known = normalized(entry["name"]), [key.name for key in dataclasses.fields(MetricDefinition)]
    for key in entry.keys() - known:
        message = f"The metric {name} has an unknown key {key!r}. {describe_choices(key, known)}"
        # Packs may carry keys of their own. A misspelt one would leave a guess in place of the author's value.
        if difflib.get_close_matches(normalized(key), set(known) - entry.keys(), cutoff=0.85):
            raise SettingError(message)
        warnings.warn(message, stacklevel=4)
    if not callable(entry["fn"]):
        raise SettingError(f"The fn of the metric {name} is not a function")
    for key in ("required_inputs", "aliases"):
        if isinstance(entry.get(key), str):
            raise SettingError(f"The {key} of the metric {name} must be a list of names, not one string")
    guesses = {
        "description": (inspect.getdoc(entry["fn"]) or "").partition("\n")[0],
        "higher_is_better": name.endswith(_HIGHER_ENDINGS) and name.removesuffix("_rate") not in _RATES_OF_HARM,
    }
    given = guesses | {key: value for key, value in entry.items() if key in known and value is not None}
    given |= {"name": name, "required_inputs": tuple(entry.get("required_inputs") or ())}
    given["aliases"] = tuple(map(normalized, entry.get("aliases") or ()))
    return MetricDefinition(**given)  # type: ignore[arg-type]


def create_default_registry() -> MetricRegistry:
    """Return a new registry with the navigation metrics in it."""
    created = MetricRegistry()
    created.register_many(METRIC_PACK)
    return created


GLOBAL_REGISTRY = create_default_registry()


def load_pack(module_name: str, registry: MetricRegistry | None = None) -> list[MetricDefinition]:
    """Register the metrics of a pack, and return their definitions.

    Args:
        module_name: A module, or a `.py` file, that has a list called `METRIC_PACK`.
        registry: Where to register them, or None for the registry that `Evaluator` uses by default.

    Raises:
        SettingError: If it cannot be imported, or is no valid pack.
    """
    entries = getattr(import_users_code(module_name), "METRIC_PACK", None)
    if not isinstance(entries, list):
        raise SettingError(f"{module_name} is no metric pack: it needs a list called METRIC_PACK")
    return (registry or GLOBAL_REGISTRY).register_many(entries)
