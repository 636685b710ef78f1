"""A step of the pipeline, and the scene that it works on."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import Registered, Registry
from navarena_gym.scenes.annotations import SceneObject
from navarena_gym.scenes.maps.occupancy import OccupancyMap
from navarena_gym.scenes.splats.cloud import Splats
from navarena_gym.storage.settings_files import Keys, parse_settings


@dataclass
class Capture:
    """A scene in the making. Its frame is the source's until the floor is found, and from then on has Z up.

    Args:
        folder: Where steps save their files. It takes the scene's place only once every step has run.
        splats: The Gaussians.
        manifest: The content of the scene's `manifest.json`.
        objects: The labelled objects.
        grid: The occupancy map, once a step has made one.
    """

    folder: Path
    splats: Splats
    manifest: dict[str, Any]
    objects: list[SceneObject] = field(default_factory=list)
    grid: OccupancyMap | None = None


class StepRegistry(Registered):
    """The steps that a pipeline can name. Add one with `@StepRegistry.register("name")`."""

    registry = Registry("step")


class ProcessingStep(ABC):
    """One step of the forge's pipeline. `validate`, `process` and `save` are called in that order.

    A subclass may list its parameters in `defaults`, by dotted names such as `map.resolution`. It then refuses any
    others, and finds every value in `self.settings`. `self.params` has those given that are not null.

    Args:
        params: The step's `params` in the pipeline, nested or with dotted names. `input` and `output` are ignored.

    Raises:
        SettingError: A parameter is unknown, or its value is wrong.
    """

    defaults: ClassVar[Mapping[str, Any]] = {}
    _types: ClassVar[Mapping[str, Any]] = {}  # The annotations of those parameters whose values are checked.
    _without_effect: ClassVar[tuple[str, ...]] = ()  # NavArena's parameters for which this step has no use.

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        self.params = {key: value for key, value in (params or {}).items() if value is not None}
        given = _flattened({key: value for key, value in self.params.items() if key not in ("input", "output")})
        types = {name: self._types.get(name, Any) for name in self.defaults or given}
        # A whole section may be without effect, or null.
        unused = [name for name in given if name.partition(".")[0] in self._without_effect]
        given = {name: value for name, value in given.items() if value is not None or not _is_section(name, types)}
        self.settings = {**self.defaults, **parse_settings(Keys(types, (*self._without_effect, *unused)), given)}

    def validate(self, capture: Capture) -> bool | None:  # noqa: B027
        """Raise an error, or return False, if the step cannot run.

        Args:
            capture: The scene as the earlier steps have left it.
        """

    @abstractmethod
    def process(self, capture: Capture) -> None:
        """Do the step's work.

        Args:
            capture: The scene, whose fields the step changes in place.
        """

    def save(self, capture: Capture) -> None:  # noqa: B027
        """Write the step's files, if it has any.

        Args:
            capture: The scene. The files go into `capture.folder`.
        """


def require_grid(capture: Capture) -> OccupancyMap:
    """Return the occupancy map of `capture`, or raise `SettingError` if no step has made one yet."""
    if capture.grid is None:
        raise SettingError("there is no map yet: pcd_to_map must come first")
    return capture.grid


def _is_section(name: str, parameters: Iterable[str]) -> bool:
    return any(parameter.startswith(f"{name}.") for parameter in parameters)


def _flattened(params: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in params.items():
        inner = _flattened(value) if isinstance(value, Mapping) else None
        flat |= {str(key): value} if inner is None else {f"{key}.{name}": one for name, one in inner.items()}
    return flat
