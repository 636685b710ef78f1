"""Habitat's lights and the settings of its PBR shader: each release's defaults, and the files that replace them."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from navarena_gym.core.settings import check_choice, check_number
from navarena_gym.scenes.habitat.frames import ORIGIN, Vector, numbers

NO_LIGHTS, DEFAULT_LIGHTS = "no_lights", ""
NEWEST_RELEASE = "0.3.3"


class Light(NamedTuple):
    """A lamp, or light from far away.

    Attributes:
        vector: A lamp's position and a 1, or a direction and a 0. From 0.3 on that is where the light goes, and
            before that where it comes from.
        color: Its red, green and blue, times its intensity.
        frame: What `vector` is relative to: `global`, the `object` that is lit, or the `camera`.
    """

    vector: Vector
    color: Vector
    frame: str = "global"


class PbrSettings(NamedTuple):
    """Those keys of a `.pbr_config.json` that matter here, with the values that Habitat takes when it has none."""

    enable_direct_lights: bool = True
    enable_ibl: bool = True
    ibl_envmap_filename: str = "lythwood_room_1k.hdr"
    direct_light_intensity: float = 3.14
    direct_diffuse_scale: float = 0.5
    direct_specular_scale: float = 0.5
    ibl_diffuse_scale: float = 0.5
    ibl_specular_scale: float = 0.5
    use_burley_diffuse: bool = True
    use_direct_tonemap: bool = False
    use_ibl_tonemap: bool = True
    tonemap_exposure: float = 4.5
    map_mat_txtr_to_linear: bool = False
    map_ibl_txtr_to_linear: bool = False
    map_output_to_srgb: bool = False
    gamma: float = 2.2


class Lighting(NamedTuple):
    """All that decides how Habitat lights a surface, but for the surface itself.

    Attributes:
        lights: The lights. With None they are the release's default ones.
        flat_stage: Whether a stage is shown as it is, whatever its shader. It is under the key `no_lights`.
        pbr: The settings of the PBR shader, which only 0.3.3 has.
        release: Whose shaders and default lights to follow.
    """

    lights: tuple[Light, ...] | None = ()
    flat_stage: bool = True
    pbr: PbrSettings = PbrSettings()
    release: str = NEWEST_RELEASE

    @property
    def shining(self) -> tuple[Light, ...]:
        """Its lights, default or not."""
        return _DEFAULTS[self.release] if self.lights is None else self.lights


def _from_afar(*lights: tuple[float, float, float, float]) -> tuple[Light, ...]:
    return tuple(Light((*direction, 0), (level,) * 3) for *direction, level in lights)


_DEFAULTS = {
    "0.1.7": _from_afar((1, 1, 0, 0.75), (-0.5, 0, 1, 0.4)),
    "0.2.4": _from_afar((0, 0.5, 1, 2.4), (0, 0.5, -1, 2.4), (-1, 1, 0, 2), (1, 1, 1, 2), (0, -1, 0, 0.64)),
    "0.3.3": _from_afar((0, -0.5, -0.5, 0.5), (0, -0.5, 0.5, 0.5), (-0.5, -0.5, 0, 0.5), (0.5, -0.5, 0, 0.5)),
}

# The light that each of Habitat's environment maps sheds on a surface with the normal (x, y, z): a least-squares fit
# to the map as Habitat clips it at 1. Red, green and blue each have a weight for 1, x, y, z, xy, yz, zx, xx and zz.
ENVIRONMENTS: dict[str, tuple[Vector, Vector, Vector]] = {
    "anniversary_lounge_1k.hdr": (
        (0.376, -0.037, 0.185, 0.028, -0.062, 0.017, 0.025, 0.015, 0.01),
        (0.269, -0.004, 0.121, 0.01, -0.052, 0.02, 0.036, 0.022, 0.025),
        (0.135, 0.049, 0.028, -0.016, -0.016, 0.004, 0.055, 0.04, 0.056),
    ),
    "autoshop_01_1k.hdr": (
        (0.355, -0.008, 0.055, -0.014, 0.024, -0.025, 0.007, -0.036, -0.03),
        (0.354, -0.005, 0.057, -0.014, 0.023, -0.024, 0.007, -0.03, -0.025),
        (0.307, -0.002, 0.068, -0.011, 0.023, -0.024, 0.004, -0.019, -0.014),
    ),
    "blue_photo_studio_1k.hdr": (
        (0.232, -0.018, 0.124, 0.064, 0.018, 0.007, 0.013, -0.05, -0.023),
        (0.246, -0.027, 0.104, 0.072, 0.023, 0.002, 0.02, -0.046, -0.003),
        (0.255, -0.028, 0.072, 0.075, 0.028, -0.005, 0.032, -0.034, 0.021),
    ),
    "brown_photostudio_02_1k.hdr": (
        (0.34, 0.052, -0.063, 0.06, 0.032, 0.05, 0.046, -0.026, -0.016),
        (0.326, 0.047, -0.062, 0.06, 0.036, 0.051, 0.04, -0.033, -0.022),
        (0.311, 0.043, -0.059, 0.058, 0.036, 0.051, 0.034, -0.039, -0.026),
    ),
    "lythwood_room_1k.hdr": (
        (0.793, 0.027, 0.144, -0.089, -0.005, 0.011, 0.031, 0.001, -0.046),
        (0.608, 0.083, 0.13, -0.038, 0.004, 0.004, 0.045, 0.006, -0.053),
        (0.367, 0.128, 0.031, 0.046, 0.01, 0.014, 0.051, 0.017, -0.038),
    ),
}


def read_lights(layout: Mapping[str, Any]) -> tuple[Light, ...] | None:
    """Return the lights of a `.lighting_config.json`. Where it lists none, Habitat takes its default ones."""
    return tuple(_light(record, layout) for record in (layout.get("lights") or {}).values()) or None


def _light(record: Mapping[str, Any], layout: Mapping[str, Any]) -> Light:
    kind = record.get("type", "directional" if "direction" in record and "position" not in record else "point").lower()
    frame = record.get("position_model", "global").lower()
    check_choice("type of light", kind, ("point", "directional", "spot"))  # Habitat takes a spot for a point.
    check_choice("position_model", frame, ("global", "object", "camera"))
    if kind == "directional":
        vector = (*numbers("direction", record.get("direction", record.get("position", (0, -1, 0)))), 0)
    else:
        vector = (*numbers("position", record.get("position", record.get("direction", ORIGIN))), 1)
    (intensity,) = numbers("intensity", [record.get("intensity", 1)], 1)
    key = "positive_intensity_scale" if intensity > 0 else "negative_intensity_scale"
    intensity *= numbers(key, [layout.get(key, 1)], 1)[0]
    return Light(vector, tuple(intensity * level for level in numbers("color", record.get("color", (1, 1, 1)))), frame)


def read_pbr_settings(content: Mapping[str, Any]) -> PbrSettings:
    """Return the settings in a `.pbr_config.json`."""
    defaults = PbrSettings._field_defaults
    settings = PbrSettings(**{key: type(value)(content.get(key, value)) for key, value in defaults.items()})
    check_number("gamma", settings.gamma)
    name, usual = Path(settings.ibl_envmap_filename).name, defaults["ibl_envmap_filename"]
    if settings.enable_ibl and name not in ENVIRONMENTS:
        warnings.warn(f"The environment map {name} is not one of Habitat's own, so {usual} is used", stacklevel=1)
    return settings._replace(ibl_envmap_filename=name if name in ENVIRONMENTS else usual)
