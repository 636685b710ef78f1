"""The verbs of the built-in tasks. Stepping draws nothing, and any action space can be used at any step."""

import contextlib
import json
import uuid
import warnings
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

import gymnasium
import numpy as np

from navarena_gym.benchmark.agents.spec import sensors_for
from navarena_gym.core.errors import DataNotFoundError, InvalidActionError, ResetNeededError
from navarena_gym.core.settings import check_count
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.making import make_unwrapped
from navarena_gym.server.arrays import picture_text
from navarena_gym.server.http.autopilot import Autopilot, described_error
from navarena_gym.server.http.session import EPISODE_PORTS, Session
from navarena_gym.server.http.verbs import STEP_PORTS, verb

_MOST_VIEWS, _LARGEST_SIDE = 36, 2048


class NavigationSession(Session):
    """The verbs of a `NavEnv`.

    Args:
        env_id: The environment's id.
        arguments: Its arguments.
        autopilot: The agents that the panel can play in it.

    Attributes:
        attempt: A name for this playing of this episode, which no other has, even after the server is started again.
        task_error: What the task raised in a step, which ended the episode, as `described_error` gives it.
        is_blind: Whether the environment has no cameras, because the episode's scene has no mesh.
    """

    env: NavEnv
    task_error: dict[str, str] | None

    def __init__(self, env_id: str, arguments: dict[str, Any], autopilot: Autopilot) -> None:
        self.autopilot = autopilot
        self.switch(env_id, arguments, {"episode_index": 0})

    def switch(self, env_id: str, arguments: dict[str, Any], options: dict[str, Any], seed: int | None = None) -> None:
        """Change to another environment, and reset it with `options`. If that fails, the old one stays as it was."""
        old: gymnasium.Env[Any, Any] | None = getattr(self, "env", None)
        try:
            new, is_blind = make_unwrapped(env_id, **arguments), False
            new.reset(options=options)
        except DataNotFoundError as error:
            # A scene with only a navmesh can still be played on the map. If more is missing, this raises too.
            new, is_blind = make_unwrapped(env_id, **arguments | {"sensors": sensors_for(env_id, [])}), True
            new.reset(options=options)
            warnings.warn(f"This episode is served without pictures. {error}", stacklevel=1)
        self.env, self.env_id, self.arguments, self.is_blind = new, env_id, arguments, is_blind
        self._begin(self.autopilot.seed if seed is None else seed, options)
        if old:
            old.close()

    def place(self, options: dict[str, Any], seed: int | None = None) -> None:
        """Begin the episode that the reset `options` name, with noise from `seed` if there is one."""
        options = {"split": self.env.episodes.info.split} | options
        if not self.is_blind:
            with contextlib.suppress(DataNotFoundError):
                return self._begin(seed, options)
        return self.switch(self.env_id, self.arguments, options, seed)

    def take(self, action: Any, space: str | None = None) -> dict[str, Any]:
        """Take an action of the environment's own space or of another `space`, and return the outputs of a step."""
        if self.task_error:
            raise ResetNeededError("The task failed in this episode: reset to start another")
        try:
            return self._stepped(*self.env.advance(action, space))
        except (InvalidActionError, ResetNeededError):
            raise
        except BaseException as error:  # The step is half taken, so the episode cannot go on.
            self.task_error, self.live, self.revision = described_error(error), False, uuid.uuid4().hex
            raise

    @verb(**EPISODE_PORTS)
    def reset(
        self,
        *,
        rgb_resolution: int | None = None,
        depth_resolution: int | None = None,
        max_episode_steps: int | None = None,
    ) -> dict[str, Any]:
        """Leaves an episode under way alone, and starts an ended one again. So does a change of config.

        Args:
            rgb_resolution: The side of a square RGB picture, in pixels.
            depth_resolution: The same for depth.
            max_episode_steps: The step budget.
        """
        changes: dict[str, Any] = {} if max_episode_steps is None else {"max_steps": max_episode_steps}
        for camera, side in (("rgb", rgb_resolution), ("depth", depth_resolution)):
            if side is not None:
                check_count(f"{camera}_resolution", side, most=_LARGEST_SIDE)
                changes[f"{camera}_size"] = (side, side)
        if self.env.protocol.override(changes) != self.env.protocol:
            self.autopilot.require_idle()
            options = {"episode": self.env.episode, "split": self.env.episodes.info.split}
            self.switch(self.env_id, self.arguments | changes, options)
        return super().reset()

    @verb(**STEP_PORTS)
    def step_discrete(self, action: int = 1) -> dict[str, Any]:
        """Takes `action`: 0 stops, 1 goes forward, 2 and 3 turn, 4 and 5 look up and down, and 6 ends a subtask."""
        return self._advance(action, "discrete")

    @verb(**STEP_PORTS)
    def step_pose(self, target: Any) -> dict[str, Any]:
        """Walks by the shortest path to `target`, which is a position or a pose."""
        return self._advance(target, "pose")

    @verb(**STEP_PORTS)
    def step_hightolow(self, angle: float = 0.0, distance: float = 0.0) -> dict[str, Any]:
        """Turns left by `angle` radians, then walks `distance` metres. Both zero stops."""
        before = self.info["step_count"]
        outputs = self._advance([angle, distance], "hightolow")
        outputs["info"]["ksteps"] = self.info["step_count"] - before
        return outputs

    @verb(**STEP_PORTS)
    def step_relative(self, x: float = 0.0, y: float = 0.0, yaw: float = 0.0) -> dict[str, Any]:
        """Goes `x` metres forward and `y` to the left, then turns left by `yaw` radians."""
        return self._advance([x, y, yaw], "relative")

    @verb(**STEP_PORTS)
    def step_velocity(self, linear: float = 0.0, angular: float = 0.0) -> dict[str, Any]:
        """Drives at `linear` m/s and `angular` rad/s for one time step."""
        return self._advance([linear, angular], "velocity")

    @verb(**STEP_PORTS)
    def step_agent(self) -> Future[Any]:
        """Takes the next action of the agent that the panel's `play` started."""
        run = self.autopilot.run
        if not run or run.state != "running":
            failure = f". The last one failed. {run.error['summary']}" if run and run.error else ""
            raise ResetNeededError(f"No agent is playing: use the panel's play, with an agent's name{failure}")
        return run.step()

    @verb(rgb="IMAGE", depth="DEPTH", pose="POSE", intrinsics="ANY", raw_obs="ANY", instruction_text="TEXT")
    def observe_egocentric(self, *, normalize_depth: bool | None = None, with_raw_obs: bool = True) -> dict[str, Any]:
        """What the agent sees. `depth_unit` and `depth_range` say what depth means.

        Args:
            normalize_depth: Whether depth runs from 0 to 1 and not in metres. By default, as in the protocol.
            with_raw_obs: Whether to add the environment's own observation.
        """
        view = self.env.observe_egocentric(normalize_depth=normalize_depth)
        view |= {"depth": view["depth"][..., 0], "pose": self._pose(), "instruction_text": view.pop("instruction")}
        return view | {"raw_obs": self.env.observe() if with_raw_obs else None}

    @verb(position="ANY", rotation="ANY")
    def observe_camera_pose(self) -> dict[str, Any]:
        """The body's position, and its rotation as xyzw."""
        return dict(zip(("position", "rotation"), self._pose().values()))

    @verb(views="ANY", directions="TEXT", n_views="ANY", composite="IMAGE")
    def observe_panorama(self, *, n_views: int = 12, representation: str = "views_rgbd") -> dict[str, Any]:
        """Views at equal turns to the left, the first straight ahead.

        Args:
            n_views: How many.
            representation: `views_rgbd` for RGB and depth of each, or `composite` for one labelled picture.
        """
        check_count("n_views", n_views, most=_MOST_VIEWS)
        sheet = self.env.observe_panorama(n_views, representation) if representation != "views_rgbd" else None
        directions, views = [], []
        for view in self.env.observe_panorama(n_views, normalize_depth=False):
            directions.append({name: view[name] for name in ("dir_id", "direction", "heading_deg")})
            depths = _depth_pictures(view["depth"][..., 0]) if sheet is None else {}
            views.append({**directions[-1], "rgb_base64": picture_text(view["rgb"]), **depths})
        return {"views": views, "directions": json.dumps(directions), "n_views": n_views, "composite": sheet}

    @verb(semantic="ANY", labels="ANY")
    def observe_semantic(self) -> dict[str, Any]:
        """The id of the object or room at each pixel, and the ids' names."""
        seen = self.env.observe_semantic()
        return {
            "semantic": seen["semantic"][..., 0],
            "labels": {str(key): name for key, name in seen["labels"].items()},
        }

    @verb(map="IMAGE")
    def observe_top_down_map(self, *, size: int = 512, show_goal: bool = False) -> dict[str, Any]:
        """The floor and the path so far, `size` pixels square, with the goal if `show_goal` is true."""
        return {"map": self.env.observe_top_down_map(size, show_goal=bool(show_goal))}

    @verb(image="IMAGE")
    def observe_goal_image(self) -> dict[str, Any]:
        """The picture of the present goal, if it is given as one."""
        goals = self.env.describe_goals()
        return {"image": goals[-1].picture if goals else None}

    def _advance(self, action: Any, space: str) -> dict[str, Any]:
        self.autopilot.require_idle()
        outputs = self.take(action, space)
        return outputs | {"info": outputs["info"] | self._pose()}

    def _begin(self, seed: int | None, options: dict[str, Any] | None) -> None:
        with _as_it_was_after_an_error(self.env):
            super()._begin(seed, options)
        self.autopilot.begin_episode()
        self.attempt, self.task_error = uuid.uuid4().hex, None

    def _metrics(self) -> dict[str, Any]:
        return self.env.evaluate()

    def _pose(self) -> dict[str, list[float]]:
        return {name: value.tolist() for name, value in self.env.pose.items()}


@contextlib.contextmanager
def _as_it_was_after_an_error(env: NavEnv) -> Iterator[None]:
    """A reset that fails may already have ended the episode, or changed the split."""
    split, state = env.episodes.info.split, None
    with contextlib.suppress(Exception):  # There is no episode, or a user's task has state that cannot be copied.
        state = env.get_state()
    try:
        yield
    except BaseException:
        if state:
            if env.episodes.info.split != split:
                env.reset(options={"split": split, "episode": state.episode})
            env.set_state(state)
        raise


def _depth_pictures(metres: np.ndarray) -> dict[str, str]:
    stretched = (metres - metres.min()) / (np.ptp(metres) or 1) * 255
    millimetres = (metres * 1000).round().clip(max=0xFFFF)
    return {
        "depth_base64": picture_text(stretched.astype(np.uint8)),
        "depth_raw_base64": picture_text(millimetres.astype(np.uint16)),
    }
