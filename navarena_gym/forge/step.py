"""A step of the pipeline, and the scene that it works on."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import Registered, Registry
from navarena_gym.core.settings import check_choice
from navarena_gym.scenes.labels import SceneObject
from navarena_gym.scenes.maps.occupancy import OccupancyMap
from navarena_gym.scenes.splats.cloud import Splats


@dataclass
class Capture:
    """A scene in the making. Its frame is the source's until the floor is found, and from then on has Z up."""

    folder: Path  # Where steps save. It takes the scene's place only once every step has run.
    splats: Splats
    manifest: dict[str, Any]
    objects: list[SceneObject] = field(default_factory=list)
    grid: OccupancyMap | None = None


class StepRegistry(Registered):
    registry = Registry("step")


class ProcessingStep(ABC):
    """`process` changes the capture, and `save` writes into its folder."""

    # Parameters by their dotted names. A step that lists any refuses others, and finds its own in `settings`.
    defaults: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        self.params = dict(params or {})
        given = _flattened({key: value for key, value in self.params.items() if key not in ("input", "output")})
        for key in given if self.defaults else ():
            check_choice("parameter", key, self.defaults)
        self.settings = {**self.defaults, **{key: value for key, value in given.items() if value is not None}}

    def validate(self, capture: Capture) -> bool | None:  # noqa: B027
        """Raise, or return False, if the step cannot run."""

    @abstractmethod
    def process(self, capture: Capture) -> None: ...

    def save(self, capture: Capture) -> None:  # noqa: B027
        pass


def require_grid(capture: Capture) -> OccupancyMap:
    if capture.grid is None:
        raise SettingError("there is no map yet: pcd_to_map must come first")
    return capture.grid


def _flattened(params: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in params.items():
        inner = _flattened(value) if isinstance(value, Mapping) else None
        flat |= {key: value} if inner is None else {f"{key}.{name}": one for name, one in inner.items()}
    return flat
