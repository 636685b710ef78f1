"""The built-in simulator: Habitat's motion and pictures, drawn on the CPU or a GPU."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.errors import import_extra
from navarena_gym.core.protocols import Protocol
from navarena_gym.kernels.ahead import WarmUp, expect
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.kernels.threads import run_shares
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.rendering.gl.renderer import gl_renderer
from navarena_gym.rendering.meshes import cpu
from navarena_gym.rendering.splats import cpu as splat_cpu
from navarena_gym.scenes.cache import navmesh_of
from navarena_gym.scenes.scene import Scene, require_semantic_ids
from navarena_gym.simulators.drawables import draw_labels, drawable_of, has_labels, label_drawable_of
from navarena_gym.simulators.motion import SURROUNDINGS, move_agents
from navarena_gym.simulators.simulator import CONTINUOUS, MOTION, Simulator

# Waking a thread costs as much as moving several agents.
_AGENTS_WORTH_A_THREAD = 16
_STAND_STILL = np.array([(True, CONTINUOUS, 0, 0, 0, 0)], MOTION)
_DRAWING = WarmUp("navarena_gym.simulators.warm_up:draw_meshes", ("navarena_gym.rendering.meshes.",))
_PATH_FINDING = WarmUp(
    "navarena_gym.simulators.warm_up:find_paths",
    (
        "navarena_gym.navmesh.batch_queries",
        "navarena_gym.navmesh.goals",
        "navarena_gym.navmesh.follower",
        "navarena_gym.simulators.motion",
    ),
)


class _Placement(NamedTuple):
    """Keeps alive what the slot's addresses point to."""

    scene: Scene
    navmesh: NavMesh
    goals: np.ndarray
    drawable: dict[bool, PackedArrays]  # By whether it is coloured.
    label_mesh: list[PackedArrays | None]  # Empty until semantic ids are first drawn.


class NativeSimulator(Simulator):
    """The built-in simulator. It draws on the GPU `gpu_id`, or with None on the CPU."""

    skips_blind_views = True

    def __init__(self, slot_count: int, protocol: Protocol, gpu_id: int | None = None) -> None:
        super().__init__(slot_count)
        if gpu_id is not None:
            import_extra("moderngl", "gpu", "Drawing on a GPU")
        elif protocol.pictures:
            expect(_DRAWING)
        expect(_PATH_FINDING)
        # It is opened at the first picture: a driver does not survive the fork that AsyncVectorEnv makes after this.
        self._gpu_id = gpu_id
        self._body, self._sliding = protocol.navmesh_body, protocol.allow_sliding
        self.close()

    @property
    def description(self) -> dict[str, str]:
        return {"simulator": "native", "renderer": "cpu" if self._gpu_id is None else gl_renderer(self._gpu_id).name}

    def place(self, slot: int, scene: Scene, position: ArrayLike, yaw: float, goals: np.ndarray) -> None:
        before = self._placements.get(slot)
        if before and before.scene == scene:
            self._install(slot, before._replace(goals=before.navmesh.locate(goals)))
        else:
            navmesh = navmesh_of(scene, self._body)
            self._install(slot, _Placement(scene, navmesh, navmesh.locate(goals), {}, []))
        self.agents[slot] = (position, np.nan, yaw, 0, False)
        only = slice(slot, slot + 1)
        move_agents(0, 1, self.agents[only], _STAND_STILL, self._surroundings[only], self._sliding)

    # The located goals carry bounds from earlier steps, which decide which of them the next search tries.
    def get_state(self, slot: int) -> Any:
        return self.agents[slot].copy(), self._placements[slot].goals.copy()

    def set_state(self, slot: int, goals: np.ndarray, state: Any) -> None:
        self.agents[slot], located = state
        self._install(slot, self._placements[slot]._replace(goals=located.copy()))

    def move(self, motions: np.ndarray) -> None:
        count = len(self.agents)
        if len(self._placements) < count or len(motions) != count:
            raise RuntimeError("every slot needs a placed agent and a motion")
        if shares := count // _AGENTS_WORTH_A_THREAD:
            run_shares(move_agents, shares, self.agents, motions, self._surroundings, self._sliding)
        else:
            move_agents(0, 1, self.agents, motions, self._surroundings, self._sliding)

    def draw(self, slots: np.ndarray, eyes: np.ndarray, cameras: Sequence[Camera]) -> list[Frames]:
        colored = any(camera.rgb for camera in cameras)
        addresses = self._drawable_addresses[int(colored)]
        for slot in slots[addresses[slots] == 0].tolist():
            placement = self._placements[slot]
            placement.drawable[colored] = drawable_of(placement.scene, colored)
            addresses[slot] = placement.drawable[colored].address
        if not any(camera.semantic for camera in cameras):
            return self._draw_scenes(slots, eyes, cameras, colored)
        label_meshes = self._label_meshes(slots, colored)
        frames = self._draw_scenes(slots, eyes, cameras, colored)
        for drawable, rows in label_meshes:
            draw = functools.partial(self._draw_one, drawable, eyes[rows])
            for camera, pictures in zip(cameras, frames):
                if pictures.semantic is not None:
                    pictures.semantic[rows] = draw_labels(drawable, camera, draw)
        return frames

    def scene(self, slot: int) -> Scene:
        return self._placements[slot].scene

    def navmesh(self, slot: int) -> NavMesh:
        return self._placements[slot].navmesh

    def close(self) -> None:
        self._placements: dict[int, _Placement] = {}
        self._surroundings = np.zeros(len(self.agents), SURROUNDINGS)
        self._has_splats = np.zeros(len(self.agents), bool)
        self._drawable_addresses = np.zeros((2, len(self.agents)), np.int64)

    def _label_meshes(self, slots: np.ndarray, colored: bool) -> list[tuple[PackedArrays, list[int]]]:
        """Return each mesh that holds ids apart from its scene, with the places in `slots` that show that scene."""
        found: dict[int, tuple[PackedArrays, list[int]]] = {}
        for row, slot in enumerate(slots.tolist()):
            placement = self._placements[slot]
            if not placement.label_mesh:
                placement.label_mesh.append(label_drawable_of(placement.scene))
            if drawable := placement.label_mesh[0]:
                found.setdefault(drawable.address, (drawable, []))[1].append(row)
            else:
                require_semantic_ids(has_labels(placement.scene, placement.drawable[colored]))
        return list(found.values())

    def _draw_one(self, drawable: PackedArrays, eyes: np.ndarray, camera: Camera) -> Frames:
        if self._gpu_id is None:
            return cpu.draw(np.full(len(eyes), drawable.address), eyes, [camera])[0]
        return gl_renderer(self._gpu_id).draw_meshes([drawable], np.zeros(len(eyes), int), eyes, [camera])[0]

    def _draw_scenes(
        self, slots: np.ndarray, eyes: np.ndarray, cameras: Sequence[Camera], colored: bool
    ) -> list[Frames]:
        splat_count = np.count_nonzero(are_splats := self._has_splats[slots])
        if splat_count in (0, len(slots)):
            return self._draw_alike(slots, eyes, cameras, colored)
        order = np.argsort(np.argsort(are_splats, kind="stable"))
        parts = (self._draw_alike(slots[rows], eyes[rows], cameras, colored) for rows in (~are_splats, are_splats))
        return [
            Frames(*(None if pair[0] is None else np.concatenate(pair)[order] for pair in zip(*frames)))
            for frames in zip(*parts)
        ]

    def _draw_alike(
        self, slots: np.ndarray, eyes: np.ndarray, cameras: Sequence[Camera], colored: bool
    ) -> list[Frames]:
        addresses, of_splats = self._drawable_addresses[int(colored), slots], len(slots) and self._has_splats[slots[0]]
        if self._gpu_id is None:
            return (splat_cpu if of_splats else cpu).draw(addresses, eyes, cameras)
        _, firsts, which = np.unique(addresses, return_index=True, return_inverse=True)
        scenes, gl = (
            [self._placements[slot].drawable[colored] for slot in slots[firsts].tolist()],
            gl_renderer(self._gpu_id),
        )
        return (gl.draw_splats if of_splats else gl.draw_meshes)(scenes, which, eyes, cameras)

    def _install(self, slot: int, placement: _Placement) -> None:
        self._placements[slot] = placement
        self._surroundings[slot] = (placement.navmesh.address, placement.goals.ctypes.data, placement.goals.nbytes)
        self._has_splats[slot] = placement.scene.has_splats
        if not placement.drawable:
            self._drawable_addresses[:, slot] = 0

    # Addresses mean nothing in a copy, so they are left out and worked out again.
    def __getstate__(self) -> tuple[Any, ...]:
        placements = {
            slot: placement._replace(drawable={}, label_mesh=[]) for slot, placement in self._placements.items()
        }
        return self.agents, self._body, self._sliding, self._gpu_id, placements

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.agents, self._body, self._sliding, self._gpu_id, placements = state
        self.close()
        for slot, placement in placements.items():
            self._install(slot, placement)
