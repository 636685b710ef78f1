"""The four built-in steps, under NavArena's names and with its parameters."""

import dataclasses
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.forge import mapping
from navarena_gym.forge.floor import Plane, Ransac, find_floor, surface_points
from navarena_gym.forge.step import Capture, ProcessingStep, StepRegistry, require_grid
from navarena_gym.scenes.maps.asset_scene import ASSET_FILES
from navarena_gym.scenes.maps.occupancy import USUAL_BAND, USUAL_RESOLUTION, OccupancyMap
from navarena_gym.scenes.maps.ros_map import write_grid, write_ros_map
from navarena_gym.scenes.splats.cloud import Splats
from navarena_gym.scenes.splats.files import write_ply, write_splat
from navarena_gym.storage.settings_files import NonNegative, Range

BUILT_IN_STEPS = ("coordinate_normalize", "pcd_to_map", "valid_region_estimate", "compress_ply")
_AXES = {f"{sign}{name}": axis * (-1 if sign else 1) for sign in ("", "-") for name, axis in zip("xyz", np.eye(3))}
_OPAQUE = 0.2
_FLOOR_BAND = (-0.1, 0.1)
_FLOOR_SEEN = 5  # Square centimetres in a cell.
_Number = Annotated[float, Range(gt=-1e6, lt=1e6)]
_Positive = Annotated[float, Range(gt=0, lt=1e6)]


class _BuiltInStep(ProcessingStep):
    _parameters: ClassVar[dict[str, tuple[Any, Any]]]  # The type and the default of each.

    def __init_subclass__(cls) -> None:
        if "_parameters" in vars(cls):
            cls._types = {name: annotation for name, (annotation, _) in cls._parameters.items()}
            cls.defaults = {name: default for name, (_, default) in cls._parameters.items()}


@StepRegistry.register("coordinate_normalize")
class CoordinateNormalize(_BuiltInStep):
    """Find the floor, and turn and move the capture so that it lies at Z = 0."""

    _parameters: ClassVar = {
        "up": (Literal["auto", "x", "y", "z", "-x", "-y", "-z"], "auto"),
        "scale": (_Positive, 1.0),
        "ransac.distance_threshold": (_Positive, 0.02),
        "ransac.ransac_n": (Annotated[int, Range(ge=3, le=48)], 3),
        "ransac.num_iterations": (Annotated[int, Range(ge=1, le=20_000)], 1000),
        "downsampling.voxel_size": (_Positive, 0.05),
        "z_filter.z_min": (_Number, -1e5),
        "z_filter.z_max": (_Number, 1e5),
    }
    _without_effect = ("height_range", "z_filter.auto_estimate", "downsampling.enabled", "verification_downsampling")

    def process(self, capture: Capture) -> None:
        settings, splats, scale = self.settings, capture.splats, np.float32(self.settings["scale"])
        heights = splats.positions[:, 2]
        wanted = (
            (splats.opacities > _OPAQUE)
            & (settings["z_filter.z_min"] < heights)
            & (heights < settings["z_filter.z_max"])
        )
        splats = dataclasses.replace(splats, positions=splats.positions * scale, scales=splats.scales * scale)
        points = surface_points(
            dataclasses.replace(splats, harmonics=None).take(wanted), settings["downsampling.voxel_size"]
        )
        ransac = Ransac(*(settings[f"ransac.{field.name}"] for field in dataclasses.fields(Ransac)))
        floor = find_floor(points, ransac, _AXES.get(settings["up"]))
        rotation, shift = _levelling(floor), (0, 0, -floor.offset)
        matrix = np.vstack([np.column_stack([rotation * scale, shift]), (0, 0, 0, 1)])
        capture.splats, capture.objects = (
            splats.transformed(rotation, shift),
            [one.transformed(matrix) for one in capture.objects],
        )
        capture.manifest["processing"] |= {"normalized": True, "extrinsic_matrix": matrix.tolist()}

    def save(self, capture: Capture) -> None:
        write_ply(capture.splats, capture.folder / ASSET_FILES["aligned_ply"])


@StepRegistry.register("pcd_to_map")
class PcdToMap(_BuiltInStep):
    """Make the ROS occupancy map, from what lies at the robot's height."""

    _parameters: ClassVar = {
        "map.resolution": (_Positive, USUAL_RESOLUTION),
        # In metres to the left, right, bottom and top.
        "map.margins": (Annotated[list[NonNegative], Range(min_length=4, max_length=4)], [1, 1, 1, 1]),
        "map.occupied_threshold": (_Positive, 10.0),
        "map.invert": (bool, False),
        "height_filter.min_z": (_Number, USUAL_BAND[0]),
        "height_filter.max_z": (_Number, USUAL_BAND[1]),
        "remove_floaters": (bool, True),
    }
    _without_effect = ("ground_estimation",)

    def __init__(self, params: Any = None) -> None:
        super().__init__(params)
        if self.settings["height_filter.max_z"] <= self.settings["height_filter.min_z"]:
            raise SettingError("height_filter.max_z must be above height_filter.min_z")

    def process(self, capture: Capture) -> None:
        settings, (left, right, bottom, top) = self.settings, self.settings["map.margins"]
        low, high = settings["height_filter.min_z"], settings["height_filter.max_z"]
        splats = _solid_between(capture.splats, min(low, _FLOOR_BAND[0]), high, settings["remove_floaters"])
        # A capture's far background must not decide the map's size.
        lower, upper = np.percentile(splats.positions[:, :2], [0.05, 99.95], axis=0)
        grid = OccupancyMap.around(lower - (left, bottom), upper + (right, top), settings["map.resolution"])
        threshold = settings["map.occupied_threshold"] * (grid.resolution / USUAL_RESOLUTION) ** 2
        surface = mapping.surface_in_cells(splats, grid, low, high)
        occupied = surface >= threshold
        occupied = mapping.without_specks(occupied, surface) if settings["remove_floaters"] else occupied
        capture.grid = dataclasses.replace(grid, free=~occupied)
        capture.manifest["map_info"] = {
            "resolution": grid.resolution,
            "origin": grid.origin,
            "size": grid.free.shape[::-1],
        }

    def save(self, capture: Capture) -> None:
        write_ros_map(
            require_grid(capture), capture.folder / ASSET_FILES["nav_map_config"], self.settings["map.invert"]
        )


@StepRegistry.register("valid_region_estimate")
class ValidRegionEstimate(_BuiltInStep):
    """Outline the part of the map that was captured, so that the emptiness round it is not walked."""

    _parameters: ClassVar = {
        "parameters.dbscan_eps": (_Positive, 5.0),
        "parameters.dbscan_min_samples": (_Number, 1000.0),
        "parameters.alpha": (_Positive, 0.6),
        "parameters.margin": (_Number, 0.0),
    }
    _without_effect = ("parameters.occupied_threshold", "parameters.simplify", "parameters.min_area", "mask_filename")

    def process(self, capture: Capture) -> None:
        grid, settings = require_grid(capture), self.settings
        join, least = settings["parameters.dbscan_eps"], settings["parameters.dbscan_min_samples"]
        alpha, margin = settings["parameters.alpha"], settings["parameters.margin"]
        floor = mapping.surface_in_cells(_solid_between(capture.splats, *_FLOOR_BAND, True), grid, *_FLOOR_BAND)
        floor = floor >= _FLOOR_SEEN * (grid.resolution / USUAL_RESOLUTION) ** 2
        hull = mapping.outline_of(floor | ~grid.free, join / grid.resolution, least, 1 / alpha / grid.resolution)
        valid = (hull & ~grid.free) | mapping.spaces_with_floor(hull & grid.free, floor)
        cells = abs(margin) / grid.resolution
        self._valid = mapping.dilated(valid, cells) if margin >= 0 else ~mapping.dilated(~valid, cells)
        area = round(float((self._valid & grid.free).sum()) * grid.resolution**2, 2)
        capture.manifest["nav_region"] = {
            "area_m2": area,
            "method": "alpha_shapes",
            "params": {"alpha": alpha, "dbscan_eps": join},
        }

    def save(self, capture: Capture) -> None:
        write_grid(self._valid, capture.folder / ASSET_FILES["nav_mask"])


@StepRegistry.register("compress_ply")
class CompressPly(_BuiltInStep):
    """Write compressed.splat, for web viewers."""

    _parameters: ClassVar = {"opacity_threshold": (_Number, -5.0), "sort": (bool, True)}

    def process(self, capture: Capture) -> None:
        pass

    def save(self, capture: Capture) -> None:
        path, threshold = capture.folder / ASSET_FILES["compressed_ply"], self.settings["opacity_threshold"]
        if not write_splat(capture.splats, path, threshold, self.settings["sort"]):
            path.unlink()
            raise SettingError(f"no splat is as opaque as opacity_threshold, {threshold:g}")


def _levelling(floor: Plane) -> np.ndarray:
    """The least turn that takes the floor's normal to +Z."""
    x, y, z = floor.normal
    if z < -0.999:  # Upside down, where every half turn is as short.
        return _levelling(Plane(np.array([x, -y, -z]), 0)) @ np.diag([1.0, -1, -1])
    return np.array(
        [[1 - x * x / (1 + z), -x * y / (1 + z), -x], [-x * y / (1 + z), 1 - y * y / (1 + z), -y], [x, y, z]]
    )


def _solid_between(splats: Splats, low: float, high: float, remove_floaters: bool) -> Splats:
    """With some to spare above and below, so that those at the edges keep their neighbours."""
    heights = splats.positions[:, 2]
    near = dataclasses.replace(splats, harmonics=None).take((low - 0.3 < heights) & (heights < high + 0.3))
    near = mapping.without_floaters(near) if remove_floaters else near
    if not len(near):
        raise SettingError(f"the capture has nothing between {low:g} and {high:g} m above Z = 0")
    return near
