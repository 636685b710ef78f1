"""Everything that touches Habitat. It is imported where Habitat is installed, and otherwise run by `$VLNCE_PYTHON`.

So it stands alone, runs on Python 3.6, and needs only the standard library, NumPy and Habitat.
A message is the length of a JSON text, that text, and then the bytes of each array that the text mentions.
"""

import ctypes
import functools
import importlib
import json
import operator
import os
import random
import signal
import socket
import struct
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import Any, Dict, List

import numpy as np

MOST_MESSAGE_BYTES = 1 << 32
_LENGTH = struct.Struct("<Q")
_ARRAY = "__array__"
_SET_PARENT_DEATH_SIGNAL = 1
# Each goal picture may have a lens of its own, and Habitat frees its sensors only when it closes.
_MOST_SENSORS = 64


def send(channel: socket.socket, message: Any) -> None:
    arrays = []

    def describe(value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            arrays.append(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
            return {_ARRAY: [value.dtype.str, value.shape]}
        return value.tolist() if hasattr(value, "tolist") else str(value)

    text = json.dumps(message, default=describe, skipkeys=True).encode()
    channel.sendall(_LENGTH.pack(len(text)) + text)
    for array in arrays:
        channel.sendall(array.data)


def receive(channel: socket.socket) -> Any:
    """Raises EOFError if the other end has gone, and ValueError for anything that is not a message."""

    def read(count: int) -> np.ndarray:
        if not 0 <= count <= MOST_MESSAGE_BYTES:
            raise ValueError("a message of {} bytes is over the limit".format(count))
        data, done = np.empty(count, np.uint8), 0
        while done < count:
            added = channel.recv_into(data[done:].data)
            if not added:
                raise EOFError
            done += added
        return data

    def restore(value: Dict[str, Any]) -> Any:
        if _ARRAY not in value:
            return value
        dtype, shape = np.dtype(value[_ARRAY][0]), value[_ARRAY][1]
        if dtype.kind not in "biuf":
            raise ValueError("an array of {} cannot be sent".format(dtype))
        return read(functools.reduce(operator.mul, map(int, shape), 1) * dtype.itemsize).view(dtype).reshape(shape)

    try:
        return json.loads(read(_LENGTH.unpack(read(_LENGTH.size).data)[0]).tobytes(), object_hook=restore)
    except (TypeError, LookupError, OverflowError, RecursionError) as error:
        raise ValueError("a malformed message: {}".format(error)) from error


def is_dropin(habitat_sim: Any) -> bool:
    """Return whether a `habitat_sim` module is NavArena Gym's own, and not the real one."""
    return getattr(habitat_sim, "is_navarena_dropin", False)


class Session:
    def __init__(self) -> None:
        self.habitat_sim = importlib.import_module("habitat_sim")

    def version(self) -> str:
        return self.habitat_sim.__version__

    def uses_dropin(self) -> bool:
        return is_dropin(self.habitat_sim)

    def close(self) -> None:
        pass


class SimSession(Session):
    """One navmesh, the agents on it, and one mesh to look at."""

    def __init__(self) -> None:
        super().__init__()
        if self.uses_dropin():
            raise ImportError("This needs the real habitat_sim, and this Python has NavArena Gym's drop-in")
        self._simulator: Any = None
        self._stage: Any = None
        self._routes: Dict[int, Any] = {}

    def load_navmesh(self, data: np.ndarray) -> None:
        self._pathfinder, self._routes = self.habitat_sim.nav.PathFinder(), {}
        with tempfile.NamedTemporaryFile(suffix=".navmesh") as file:
            data.tofile(file.name)
            if not self._pathfinder.load_nav_mesh(file.name):
                raise ValueError("Habitat cannot read the navmesh")

    def bake_navmesh(self, mesh: str, gpu_id: int, body: List[float]) -> np.ndarray:
        """`body` holds the fields of a `Body`."""
        self._open(mesh, gpu_id, colored=False)
        settings, pathfinder = self.habitat_sim.NavMeshSettings(), self.habitat_sim.nav.PathFinder()
        settings.set_defaults()
        settings.agent_height, settings.agent_radius, settings.agent_max_climb, settings.agent_max_slope = body[:4]
        settings.cell_size, settings.cell_height = body[4:]
        if not self._simulator.recompute_navmesh(pathfinder, settings):
            raise ValueError("Habitat cannot bake a navmesh from {}".format(mesh))
        with tempfile.NamedTemporaryFile(suffix=".navmesh") as file:
            pathfinder.save_nav_mesh(file.name)
            return np.fromfile(file.name, np.uint8)

    def place(self, slot: int, position: List[float], goals: np.ndarray) -> float:
        """Returns the distance to the nearest goal."""
        self._routes[slot] = self.habitat_sim.MultiGoalShortestPath() if len(goals) else None
        if len(goals):
            self._routes[slot].requested_ends = goals
        return self._distance(slot, position)

    def walk(self, slots: List[int], starts: List[Any], targets: List[Any], sliding: bool) -> List[List[float]]:
        """For each agent, where it ends and its distance from there."""
        step = self._pathfinder.try_step if sliding else self._pathfinder.try_step_no_sliding
        ends = [list(map(float, step(*np.array(ends, np.float32)))) for ends in zip(starts, targets)]
        return [[*end, self._distance(slot, end)] for slot, end in zip(slots, ends)]

    def draw(self, mesh: str, gpu_id: int, poses: List[List[float]], lenses: List[Any]) -> List[np.ndarray]:
        """A pose is a position and a quaternion. A lens is "rgb" or "depth", a height, a width and a field of view."""
        colored = self._stage == (mesh, True) or any(lens[0] == "rgb" for lens in lenses)
        if self._simulator is not None and len(self._simulator._sensors) > _MOST_SENSORS:
            self.close()
        self._open(mesh, gpu_id, colored)
        sensors, pictures = [], []
        for kind, height, width, hfov in lenses:
            spec = self._sensor_spec(kind, height, width, hfov)
            if spec.uuid not in self._simulator._sensors:
                self._simulator.add_sensor(spec)
            sensors.append(self._simulator._sensors[spec.uuid])
            channels, dtype = (3, np.uint8) if kind == "rgb" else (1, np.float32)
            pictures.append(np.empty((len(poses), height, width, channels), dtype))
        for view, pose in enumerate(poses):
            self._agent.set_state(self.habitat_sim.AgentState(np.array(pose[:3], np.float32), pose[3:]), False)
            for sensor, picture in zip(sensors, pictures):
                sensor.draw_observation()
                seen = np.atleast_3d(sensor.get_observation())
                for channel in range(picture.shape[3]):  # Several times quicker than dropping alpha in one slice.
                    picture[view, :, :, channel] = seen[:, :, channel]
        return pictures

    def close(self) -> None:
        if self._simulator is not None:
            self._simulator.close()
        self._simulator = self._stage = None

    def _distance(self, slot: int, position: List[float]) -> float:
        route = self._routes[slot]
        if route is None:
            return float("inf")
        route.requested_start = np.array(position, np.float32)
        self._pathfinder.find_path(route)
        return route.geodesic_distance

    def _open(self, mesh: str, gpu_id: int, colored: bool) -> None:
        if self._stage in ((mesh, True), (mesh, colored)):
            return
        self.close()
        settings, agent = self.habitat_sim.SimulatorConfiguration(), self.habitat_sim.AgentConfiguration()
        settings.scene_id, settings.gpu_device_id, settings.frustum_culling = mesh, gpu_id, True
        # Habitat loads textures only if it starts with a colour sensor.
        agent.sensor_specifications = [self._sensor_spec("rgb" if colored else "depth", 4, 4, 90)]
        self._simulator = self.habitat_sim.Simulator(self.habitat_sim.Configuration(settings, [agent]))
        self._agent, self._stage = self._simulator.get_agent(0), (mesh, colored)

    def _sensor_spec(self, kind: str, height: int, width: int, hfov: float) -> Any:
        if hasattr(self.habitat_sim, "CameraSensorSpec"):
            spec = self.habitat_sim.CameraSensorSpec()
            spec.hfov = hfov
        else:
            spec = self.habitat_sim.SensorSpec()
            spec.parameters["hfov"] = str(hfov)
        spec.uuid, spec.resolution, spec.position = str((kind, height, width, hfov)), [height, width], [0.0, 0.0, 0.0]
        spec.sensor_type = self.habitat_sim.SensorType.COLOR if kind == "rgb" else self.habitat_sim.SensorType.DEPTH
        return spec


class LabSession(Session):
    """A `habitat.Env`. Before 0.2.3 its configs are yacs's, and from then on Hydra's."""

    _env: Any = None

    def open(self, path: str, overrides: Dict[str, Any], loader: Any, imports: List[str], gpu_id: Any) -> Any:
        habitat = importlib.import_module("habitat")
        for module in imports:
            importlib.import_module(module)
        load = _named(*loader) if loader else habitat.get_config
        if hasattr(habitat, "Config"):
            gpu = {} if gpu_id is None else {"SIMULATOR.HABITAT_SIM_V0.GPU_DEVICE_ID": gpu_id}
            config, rewarding = _yacs_config(load, path, {**overrides, **gpu}), {}
        else:
            gpu = {} if gpu_id is None else {"habitat.simulator.habitat_sim_v0.gpu_device_id": gpu_id}
            texts = ((key, json.dumps(value, ensure_ascii=False)) for key, value in {**overrides, **gpu}.items())
            config = load(path, ["=".join(pair) for pair in texts])
            names = ("reward_measure", "success_measure", "slack_reward", "success_reward", "end_on_success")
            rewarding = {name: config.habitat.task[name] for name in names}
        self._env = env = habitat.Env(config)
        self._episodes = sorted(env.episodes, key=lambda episode: (episode.scene_id, str(episode.episode_id).zfill(20)))
        return {
            "episodes": [[episode.scene_id, str(episode.episode_id)] for episode in self._episodes],
            "observations": _boxes(env.observation_space),
            "actions": [[name, _boxes(action.action_space)] for name, action in env.task.actions.items()],
            "rewarding": rewarding,
        }

    def reset(self, index: int, seed: int) -> Dict[str, Any]:
        self._env.seed(seed)
        self._env.episode_iterator = iter([self._episodes[index]])
        return self._report(self._env.reset())

    def step(self, name: str, arguments: Dict[str, Any]) -> Dict[str, Any]:
        return self._report(self._env.step({"action": name, "action_args": arguments}))

    def close(self) -> None:
        if self._env is not None:
            self._env.close()

    def _report(self, observations: Any) -> Dict[str, Any]:
        env = self._env
        over, active = bool(env.episode_over), not env.episode_over or bool(env.task.is_episode_active)
        return {"observations": dict(observations), "metrics": dict(env.get_metrics()), "over": over, "active": active}


class AgentSession(Session):
    """A `habitat.Agent`."""

    def load(self, reference: Any, arguments: Dict[str, Any]) -> None:
        self._agent = _named(*reference)(**arguments)

    def reset(self, seed: int) -> None:
        random.seed(seed)
        np.random.seed(seed % 2**32)
        if "torch" in sys.modules:
            sys.modules["torch"].manual_seed(seed)
        self._agent.reset()

    def act(self, observations: Dict[str, Any]) -> Any:
        return self._agent.act(observations)


SESSIONS = {"sim": SimSession, "lab": LabSession, "agent": AgentSession}


def _named(source: str, member: str) -> Any:
    if source.endswith(".py"):
        sys.path.insert(0, str(Path(source).expanduser().absolute().parent))
        source = Path(source).stem
    return getattr(importlib.import_module(source), member)


def _yacs_config(load: Any, path: str, overrides: Dict[str, Any]) -> Any:
    config = load(path)
    if "BASE_TASK_CONFIG_PATH" in config:  # An experiment's config, which names its task's and amends it.
        experiment, config = config, load(config.BASE_TASK_CONFIG_PATH)
        config.merge_from_other_cfg(experiment.get("TASK_CONFIG", {}))
    config.merge_from_list([part for pair in overrides.items() for part in pair])
    return config


def _boxes(space: Any) -> Dict[str, Any]:
    """The bounds of each `Box` in a `Dict` space."""
    inner = getattr(space, "spaces", {})
    return {name: [box.low, box.high] for name, box in inner.items() if hasattr(box, "low")}


def serve(channel: socket.socket, session: Session) -> None:
    """Answer calls, one at a time and on this thread, until the other end has gone."""
    while True:
        try:
            method, arguments = receive(channel)
        except EOFError:
            return
        start = time.perf_counter()
        try:
            reply = {"result": getattr(session, method)(*arguments)}
        except Exception:
            reply = {"error": traceback.format_exc()}
        send(channel, {**reply, "seconds": time.perf_counter() - start})


def main(kind: str, descriptor: str) -> None:
    if sys.platform == "linux":  # Ends even a worker that is stuck inside Habitat when its parent dies.
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    sys.path[0] = ""  # The user's folder, in place of this file's.
    serve(socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, fileno=int(descriptor)), SESSIONS[kind]())
    os._exit(0)  # Habitat's destructors can crash at exit.


if __name__ == "__main__":
    main(*sys.argv[1:])
