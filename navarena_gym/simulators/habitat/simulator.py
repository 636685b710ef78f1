"""A simulator whose steps, distances and pictures are habitat-sim's."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.errors import SettingError
from navarena_gym.core.poses import camera_rotation_of
from navarena_gym.core.protocols import Protocol
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.kernels.source_digest import source_digest
from navarena_gym.navmesh.file_format import as_version_1
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.navmesh.stepping import COLLISION_SLACK
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.scenes.cache import navmesh_of
from navarena_gym.scenes.meshes.atlas import with_colors_in_textures
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.scenes.meshes.mesh import Mesh, Texture
from navarena_gym.scenes.meshes.mesh_file import READER_MODULES
from navarena_gym.scenes.scene import Scene, require_semantic_ids
from navarena_gym.simulators.habitat.hosts import Host, start_host
from navarena_gym.simulators.simulator import Simulator
from navarena_gym.storage.disk_cache import cached_arrays, cached_file

SHAPE, COLORS, LABELS = "shape", "colors", "labels"
_PALETTE_WIDTH = 256
_BYTE_VALUES = np.array([1, 1 << 8, 1 << 16], np.int32)


@dataclass(eq=False)
class _Site:
    """A scene in use. Habitat holds one mesh at a time, so each has a host, which the agents in it share."""

    scene: Scene
    navmesh: NavMesh
    host: Host
    label_host: Host | None = None
    files: dict[str, Path] = field(default_factory=dict)

    @property
    def hosts(self) -> list[Host]:
        return [self.host, *filter(None, [self.label_host])]


class HabitatSimulator(Simulator):
    def __init__(self, slot_count: int, protocol: Protocol, gpu_id: int | None) -> None:
        super().__init__(slot_count)
        self._protocol, self._gpu_id = protocol, gpu_id or 0
        self._sites: dict[int, _Site] = {}
        self._spare_hosts = [start_host("sim")]
        self._version = self._spare_hosts[0].version

    @property
    def description(self) -> dict[str, str]:
        return {"simulator": "habitat", "renderer": f"habitat-sim {self._version}"}

    @property
    def hosts(self) -> list[Host]:
        return [*self._spare_hosts, *(host for site in set(self._sites.values()) for host in site.hosts)]

    def place(self, slot: int, scene: Scene, position: ArrayLike, yaw: float, goals: np.ndarray) -> None:
        start = np.array(position, np.float32)
        site = self._site_for(slot, scene)
        distance = site.host.call("place", slot, start.tolist(), np.array(goals, np.float32))
        self.agents[slot] = (start, distance, yaw, 0, False)

    def move(self, motions: np.ndarray) -> None:
        agents: Any = self.agents
        walkers = defaultdict(list)
        for slot, (active, _, forward, left, turn, tilt) in enumerate(motions.tolist()):
            if not active:
                continue
            start, distance, yaw, old_tilt, _ = agents.item(slot)
            if forward or left:
                sine, cosine = math.sin(yaw), math.cos(yaw)
                offset = np.array([-sine * forward - cosine * left, 0, sine * left - cosine * forward], np.float32)
                walkers[self._sites[slot]].append((slot, start.tolist(), (start + offset).tolist()))
            agents[slot] = (start, distance, _wrapped(yaw + turn), _wrapped(old_tilt + tilt), False)
        for site, walks in walkers.items():
            site.host.ask("walk", *zip(*walks), self._protocol.allow_sliding)
        for site, walks in walkers.items():
            for (slot, start, target), (*end, distance) in zip(walks, site.host.answer()):
                agents["position"][slot], agents["distance"][slot] = end, distance
                agents["collided"][slot] = math.dist(start, end) ** 2 + COLLISION_SLACK < math.dist(start, target) ** 2

    def draw(self, slots: np.ndarray, eyes: np.ndarray, cameras: Sequence[Camera]) -> list[Frames]:
        if any(camera.aspect != 1 or any(camera.shift) or camera.roll or camera.extent for camera in cameras):
            raise SettingError("Habitat draws only pinhole cameras that are level and centred, with square pixels")
        rows_by_site = defaultdict(list)
        for row, slot in enumerate(slots.tolist()):
            rows_by_site[self._sites[slot]].append(row)
        poses = [[x, y, z, *camera_rotation_of(yaw, tilt)] for x, y, z, yaw, tilt in eyes.tolist()]
        pictures: dict[tuple[Camera, str], np.ndarray] = {}
        for channels in (("rgb", "depth"), ("semantic",)):
            if wanted := [(camera, name) for camera in cameras for name in channels if getattr(camera, name)]:
                pictures.update(zip(wanted, self._draw(rows_by_site, poses, wanted)))
        return [Frames(*(pictures.get((camera, name)) for name in Frames._fields)) for camera in cameras]

    def scene(self, slot: int) -> Scene:
        return self._sites[slot].scene

    def navmesh(self, slot: int) -> NavMesh:
        return self._sites[slot].navmesh

    def close(self) -> None:
        for host in self.hosts:
            host.close()
        self._sites, self._spare_hosts = {}, []

    def _draw(
        self, rows_by_site: dict[_Site, list[int]], poses: list[Any], wanted: list[tuple[Camera, str]]
    ) -> list[np.ndarray]:
        labels = wanted[0][1] == "semantic"
        lenses = [("rgb" if labels else name, camera.height, camera.width, camera.hfov) for camera, name in wanted]
        hosts = []
        for site, rows in rows_by_site.items():
            # Once there are colours, depth is drawn from the same file, or Habitat would load each in turn.
            colored = COLORS in site.files or any(name == "rgb" for _, name in wanted)
            file = self._file(site, LABELS if labels else COLORS if colored else SHAPE)
            if labels and not site.label_host:
                site.label_host = self._spare_host()
            hosts.append(site.hosts[labels])
            hosts[-1].ask("draw", str(file), self._gpu_id, [poses[row] for row in rows], lenses)
        pictures, *others = [host.answer() for host in hosts]
        if others:
            order = np.argsort(np.concatenate(list(rows_by_site.values())))
            pictures = [np.concatenate(parts)[order] for parts in zip(pictures, *others)]
        return list(map(ids_of, pictures)) if labels else pictures

    def _file(self, site: _Site, kind: str) -> Path:
        if kind not in site.files:
            site.files[kind] = stage_file(site.scene, kind)
        return site.files[kind]

    def _site_for(self, slot: int, scene: Scene) -> _Site:
        usable = (site for site in self._sites.values() if all(host.alive for host in site.hosts))
        site = next((site for site in usable if site.scene == scene), None)
        navmesh, left = site.navmesh if site else self._navmesh_of(scene), self._sites.pop(slot, None)
        if left and left is not site and left not in self._sites.values():
            self._spare_hosts += reversed(left.hosts)
        if not site:
            site = _Site(scene, navmesh, self._spare_host())
            site.host.call("load_navmesh", np.frombuffer(as_version_1(navmesh.data), np.uint8))
        self._sites[slot] = site
        return site

    def _navmesh_of(self, scene: Scene) -> NavMesh:
        """Where Habitat would bake one itself, it does."""
        body, file = self._protocol.navmesh_body, scene.habitat_file()
        if not file or scene.navmesh_file(body):
            return navmesh_of(scene, body)

        def bake() -> PackedArrays:
            self._spare_hosts.append(host := self._spare_host())
            return PackedArrays.of([host.call("bake_navmesh", str(file), self._gpu_id, list(body))])

        data = cached_arrays("navmesh", f"{scene.content_digest()} {body} {self._version}", bake).section(0, np.uint8)
        return NavMesh(data.tobytes(), f"baked by Habitat from {file}")

    def _spare_host(self) -> Host:
        self._spare_hosts = [host for host in self._spare_hosts if host.alive]
        return self._spare_hosts.pop() if self._spare_hosts else start_host("sim")


def _wrapped(angle: float) -> float:
    return math.remainder(angle, math.tau)


def stage_file(scene: Scene, kind: str) -> Path:
    """With `LABELS` a surface's colour spells its semantic id, since Habitat reads ids only from its own datasets."""
    if kind != LABELS and (path := scene.habitat_file()):
        return path
    code = source_digest(__name__, type(scene).__module__, *READER_MODULES)
    details = scene.label_digest() if kind == LABELS else scene.light_digest()
    key = f"{scene.content_digest() or scene} {details} {kind} {code}"
    return cached_file("stage", key, ".glb", lambda path: write_glb(_stage(scene, kind), path))


def ids_of(colors: np.ndarray) -> np.ndarray:
    return (colors @ _BYTE_VALUES)[..., None]


def _stage(scene: Scene, kind: str) -> Mesh:
    if kind == LABELS and scene.label_digest():
        mesh = scene.load_label_mesh()
        return mesh if mesh.semantic_ids is None else _painted_by_id(mesh)
    mesh = scene.load_mesh(colored=kind == COLORS)
    if kind == LABELS:
        return _painted_by_id(mesh)
    # Habitat 0.1.7 ignores vertex colours.
    return with_colors_in_textures(dataclasses.replace(mesh, semantic_ids=None)) if kind == COLORS else mesh


def _painted_by_id(mesh: Mesh) -> Mesh:
    require_semantic_ids(mesh.semantic_ids is not None)
    ids, numbers = np.unique(np.asarray(mesh.semantic_ids), return_inverse=True)
    rows = -(-len(ids) // _PALETTE_WIDTH)
    palette = (np.resize(ids, (rows, _PALETTE_WIDTH, 1)) // _BYTE_VALUES % 256).astype(np.uint8)
    uvs = (np.column_stack(np.divmod(numbers, _PALETTE_WIDTH)[::-1]) + 0.5) / (_PALETTE_WIDTH, rows)
    return Mesh(
        vertices=mesh.vertices[mesh.triangles.ravel()],
        triangles=np.arange(mesh.triangles.size, dtype=np.int32).reshape(-1, 3),
        uvs=uvs.repeat(3, axis=0).astype(np.float32),
        texture_ids=np.zeros(len(numbers), np.int32),
        textures=[Texture(rows, _PALETTE_WIDTH, lambda: palette, repeats=False)],
    )
