"""A simulator's lights, by key."""

import enum
from collections.abc import Iterable
from pathlib import Path

import attrs

from navarena_gym.core.errors import SettingError
from navarena_gym.dropin.magnum.colors import Color3
from navarena_gym.dropin.magnum.vectors import Vector4
from navarena_gym.dropin.sim.configuration import SimulatorConfiguration
from navarena_gym.scenes.habitat.composition import Composition
from navarena_gym.scenes.habitat.lights import (
    DEFAULT_LIGHTS,
    NEWEST_RELEASE,
    NO_LIGHTS,
    Light,
    Lighting,
    PbrSettings,
    read_pbr_settings,
)
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.json_files import read_json

_DEFAULT_PBR_CONFIG = Path("data/default.pbr_config.json")  # Habitat looks for it in the working folder.


class LightPositionModel(enum.IntEnum):
    """What a light's vector is relative to. The names in capitals are those of 0.1.7."""

    Camera = CAMERA = 0
    Global = GLOBAL = 1
    Object = OBJECT = 2


@attrs.define
class LightInfo:
    """One light. Its `vector` is a lamp's position and a 1, or a direction and a 0."""

    vector: Vector4 = attrs.field(default=Vector4(), converter=Vector4)
    color: Color3 = attrs.field(default=Color3(1, 1, 1), converter=Color3)
    model: LightPositionModel = LightPositionModel.Global


class LightSetups:
    """The lights under each key, of which `scene_key` is that of the stage and of the objects that came with it."""

    def __init__(self, settings: SimulatorConfiguration, scene: Composition | None, version: str | None) -> None:
        self._by_key: dict[str, tuple[Light, ...] | None] = {DEFAULT_LIGHTS: None}
        self.scene_key = settings.scene_light_setup
        if not (settings.override_scene_light_defaults or version == "0.1.7"):
            self.scene_key = scene.light_key if scene else NO_LIGHTS
            self._by_key[self.scene_key] = scene.lights if scene else ()
        pbr = scene.pbr if scene else None
        if pbr is None and _DEFAULT_PBR_CONFIG.is_file():
            with while_reading(_DEFAULT_PBR_CONFIG):
                pbr = read_pbr_settings(read_json(_DEFAULT_PBR_CONFIG))
        self._unlit = Lighting((), self.scene_key == NO_LIGHTS, pbr or PbrSettings(), version or NEWEST_RELEASE)

    def lighting(self, key: str) -> Lighting:
        return Lighting(self._by_key.get(key, ()), *self._unlit[1:])

    def get(self, key: str) -> list[LightInfo]:
        lights = self.lighting(key).shining
        return [LightInfo(vector, color, LightPositionModel[frame.title()]) for vector, color, frame in lights]

    def set(self, key: str, setup: Iterable[LightInfo]) -> None:
        lights = tuple(Light(tuple(one.vector), tuple(one.color), one.model.name.lower()) for one in setup)
        if wrong := [light.vector for light in lights if light.vector[3] not in (0, 1)]:
            raise SettingError(
                f"A light's vector must end in 1 for a lamp or 0 for a direction, and {wrong[0]} does not"
            )
        self._by_key[key] = lights

    def reset(self) -> None:
        self._by_key[DEFAULT_LIGHTS] = None
