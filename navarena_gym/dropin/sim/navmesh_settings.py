"""The settings of a bake, under Habitat's names."""

import dataclasses
from pathlib import Path

import attrs
import numpy as np

from navarena_gym.dropin.sim.errors import refuse
from navarena_gym.navmesh.settings import BakeSettings
from navarena_gym.storage.json_files import read_json, write_json

_DEFAULTS = BakeSettings()
_FILTERS = ("filter_low_hanging_obstacles", "filter_ledge_spans", "filter_walkable_low_height_spans")


def _number(default: float) -> float:
    return attrs.field(default=default, converter=float, eq=np.float32)


@attrs.define
class NavMeshSettings:
    """How to bake a navmesh. The numbers are those of `BakeSettings`, in the same order."""

    cell_size: float = _number(_DEFAULTS.cell_size)
    cell_height: float = _number(_DEFAULTS.cell_height)
    agent_height: float = _number(_DEFAULTS.body_height)
    agent_radius: float = _number(_DEFAULTS.body_radius)
    agent_max_climb: float = _number(_DEFAULTS.climb)
    agent_max_slope: float = _number(_DEFAULTS.slope)
    region_min_size: float = _number(_DEFAULTS.least_region)
    region_merge_size: float = _number(_DEFAULTS.merge_region)
    edge_max_len: float = _number(_DEFAULTS.longest_edge)
    edge_max_error: float = _number(_DEFAULTS.edge_error)
    verts_per_poly: float = _number(_DEFAULTS.corners_per_polygon)
    detail_sample_dist: float = _number(_DEFAULTS.detail_spacing)
    detail_sample_max_error: float = _number(_DEFAULTS.detail_error)
    filter_low_hanging_obstacles: bool = True
    filter_ledge_spans: bool = True
    filter_walkable_low_height_spans: bool = True
    include_static_objects: bool = False

    def set_defaults(self) -> None:
        """Return every setting to Habitat's default."""
        for field in attrs.fields(NavMeshSettings):
            setattr(self, field.name, field.default)

    def read_from_json(self, path: str) -> None:
        """Take the settings in a file that `write_to_json` wrote. Those that it lacks stay as they are."""
        stored = read_json(Path(path))
        for field in attrs.fields(NavMeshSettings):
            setattr(self, field.name, stored.get(_camel_case(field.name), getattr(self, field.name)))

    def write_to_json(self, path: str) -> None:
        """Write the settings as Habitat does, with keys such as `agentRadius`."""
        write_json(Path(path), {_camel_case(name): value for name, value in attrs.asdict(self).items()})

    def as_bake_settings(self) -> BakeSettings:
        """Return the settings as the baker takes them.

        Raises:
            UnsupportedError: One of the filters is switched off.
        """
        for name in _FILTERS:
            if not getattr(self, name):
                refuse(f"NavMeshSettings.{name} = False", "a bake without that filter")
        # A number that went through float32 and one that did not must share a cached bake.
        numbers = attrs.astuple(self)[: len(dataclasses.fields(BakeSettings))]
        return BakeSettings(*(float(str(np.float32(number))) for number in numbers))


def _camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(map(str.title, others))
