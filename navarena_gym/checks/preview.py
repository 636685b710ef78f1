"""Looks over a user's own scene: where episodes fall in it, what an agent sees, and what seems to be wrong."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from navarena_gym.core.errors import NavArenaError
from navarena_gym.datasets.locating import user_path
from navarena_gym.envs.episode_source import SOURCE_ARGUMENTS, EpisodeSource
from navarena_gym.envs.making import make_unwrapped
from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.meshes import cpu
from navarena_gym.sampling.sampled import SampledDataset
from navarena_gym.sampling.site import Site
from navarena_gym.scenes.meshes.file_scene import FileScene
from navarena_gym.simulators.drawables import drawable_of

VIEW_SIZE = 240, 320
_ENV = "NavArena/PointNav-v0"
_ROUTES, _VIEWS = 12, 4
_DISTANT_HFOV = 12.0
_DISTANT_VIEWS = {
    "From above": (0, -math.pi / 2),
    "From +z": (0, 0),
    "From +x": (math.pi / 2, 0),
    "Aslant": (0.8, -0.6),
}
_SKY = np.array([190, 215, 240], np.uint8)
_LEAST_ROOM = 3.0  # Square metres.
_LEAST_SHARE_OF_FLOORS = 0.1


@dataclass
class Preview:
    """What was found out about a scene.

    Attributes:
        name: The name of its file.
        facts: Its size, up axis and areas, each in a few words.
        advice: A sentence or two for each thing that looks wrong, with the argument that mends it.
        site: Its floors, if it has any.
        routes: The corners of the shortest paths of some episodes.
        views: Pictures, by their captions. They are taken from outside if there is no episode to take them in.
        runs: Whether an environment runs in it with the arguments as they were given.
    """

    name: str
    facts: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    site: Site | None = None
    routes: list[np.ndarray] = field(default_factory=list)
    views: dict[str, np.ndarray] = field(default_factory=dict)
    runs: bool = True


def preview_scene(path: Path, env_args: Mapping[str, Any]) -> Preview:
    """Sample PointNav episodes in the scene at `path`, under the environment arguments `env_args`.

    A scene that is refused is shown all the same where that can be done, with the refusal as advice.

    Raises:
        NavArenaError: The scene cannot be read, so there is nothing to show.
    """
    preview, arguments = Preview(path.name), {**env_args, "scene": path}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            _look_inside(preview, arguments)
        except NavArenaError as error:
            preview.runs, preview.advice = False, [str(error)]
            if not _look_from_outside(preview, arguments):
                raise
    told = (str(warning.message) for warning in caught if warning.category is UserWarning)
    preview.advice = list(dict.fromkeys(_as_advice(text, user_path(path)) for text in (*preview.advice, *told)))
    return preview


def _as_advice(message: str, path: Path) -> str:
    """The picture's title has the scene's name already."""
    text = message.replace(str(path), path.name).removeprefix(f"{path.name}: ").removesuffix(".")
    return f"{text if text.startswith(path.name) else text[0].upper() + text[1:]}."


def _look_inside(preview: Preview, arguments: Mapping[str, Any]) -> None:
    with make_unwrapped(_ENV, **{**arguments, "sensors": []}) as env:
        episodes = env.episodes
    assert isinstance(episodes, SampledDataset)
    site = preview.site = episodes.site(episodes.scene_ids[0])
    if isinstance(site.scene, FileScene):
        preview.facts = _describe(site.scene)
    width, _, depth = np.ptp(site.navmesh.bounds, axis=0)
    preview.facts.append(f"{site.navmesh.area:,.1f} m² walkable, within {width:,.1f} by {depth:,.1f} m")
    preview.facts.append(f"{site.floor.area:,.1f} m² for episodes")
    preview.advice += [*site.floor.remarks, *_doubts_about(site)]
    preview.routes = [site.navmesh.path(one.start_position, one.goals) for one in episodes[:_ROUTES]]
    try:
        preview.views = _views_along(preview.routes, "rgb", arguments)
    except NavArenaError as error:  # A map has no colours, and a mesh may lack a texture.
        preview.views = _views_along(preview.routes, "depth", arguments)
        preview.advice.append(str(error))


def _views_along(routes: list[np.ndarray], sensor: str, arguments: Mapping[str, Any]) -> dict[str, np.ndarray]:
    views, settings = {}, {"sensors": [sensor], f"{sensor}_size": VIEW_SIZE, "normalize_depth": True}
    with make_unwrapped(_ENV, **{**arguments, **settings}) as env:
        for index, route in enumerate(routes[:_VIEWS]):
            env.reset(options={"episode_index": index})
            leg = np.linalg.norm(np.diff(route, axis=0), axis=1).argmax()  # The longest has the most open view.
            x, _, z = route[leg] - route[leg + 1]
            half_yaw = math.atan2(x, z) / 2
            env.teleport(route[leg], (0, math.sin(half_yaw), 0, math.cos(half_yaw)))
            seen = env.observe()[sensor]
            picture = seen if sensor == "rgb" else np.rint(255 * seen).astype(np.uint8).repeat(3, axis=2)
            views[f"On route {index + 1}" + (", in depth" if sensor == "depth" else "")] = picture
    return views


def _look_from_outside(preview: Preview, arguments: Mapping[str, Any]) -> bool:
    """Return False if the scene is no mesh file, and so has no outside."""
    source = {name: value for name, value in arguments.items() if name in SOURCE_ARGUMENTS}
    scene = replace(EpisodeSource(**source), check_scene=False).scene_files([])(preview.name)
    if not isinstance(scene, FileScene):
        return False
    preview.facts = preview.facts or _describe(scene)
    vertices, drawable = scene.load_obstacles().vertices, drawable_of(scene, colored=True)
    lower, upper = vertices.min(axis=0), vertices.max(axis=0)
    camera = Camera(*VIEW_SIZE, _DISTANT_HFOV, rgb=True, depth=True)
    distance = math.dist(lower, upper) * camera.focal_length / camera.height
    for caption, (yaw, tilt) in _DISTANT_VIEWS.items():
        backward = np.array([math.sin(yaw) * math.cos(tilt), -math.sin(tilt), math.cos(yaw) * math.cos(tilt)])
        eye = np.array([[*((lower + upper) / 2 + distance * backward), yaw, tilt]])
        frames = cpu.draw(np.array([drawable.address]), eye, [camera])[0]
        assert frames.rgb is not None and frames.depth is not None
        preview.views[caption] = np.where(frames.depth[0] > 0, frames.rgb[0], _SKY)
    return True


def _describe(scene: FileScene) -> list[str]:
    width, height, depth = np.ptp(scene.load_obstacles().vertices, axis=0)
    file = scene.mesh_file
    return [
        f"{width:,.2f} by {depth:,.2f} m, and {height:,.2f} m high",
        f"up_axis={file.up_axis}, scale={file.scale:g}",
    ]


def _doubts_about(site: Site) -> list[str]:
    doubts = []
    if site.floor.area < _LEAST_ROOM:
        doubts.append("The floor is very small. Check scale, or pass a smaller body_radius or body_height.")
    if (islands := site.navmesh.island_areas).max() < _LEAST_SHARE_OF_FLOORS * site.navmesh.area:
        doubts.append(
            f"The floor falls into {len(islands):,} pieces. To join them, pass a smaller body_radius or a higher "
            "max_climb, or close the gaps in the mesh."
        )
    return doubts
