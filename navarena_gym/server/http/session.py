"""The verbs that any Gymnasium environment can answer."""

import math
import uuid
from typing import Any

import gymnasium

from navarena_gym.core.errors import ResetNeededError, SettingError
from navarena_gym.core.protocols import DISCRETE_ACTIONS
from navarena_gym.core.settings import check_count
from navarena_gym.server.arrays import describe_space
from navarena_gym.server.http.verbs import STEP_PORTS, verb

EPISODE_PORTS = dict.fromkeys(("instruction", "episode_id", "scene_id"), "TEXT")
SCORE_PORTS = {"metrics": "METRICS", "success": "TEXT", "spl": "TEXT"}

_ACTIONS_BY_NAME = {action.name: action for action in DISCRETE_ACTIONS}


class Session:
    """The verbs of any environment. There is always an episode, which is under way or has just ended.

    Args:
        env: The environment.
        seed: The seed of its first reset.

    Attributes:
        revision: Changes with every reset and step, so that a client can tell whether another has made one.
    """

    env: Any
    live: bool

    def __init__(self, env: gymnasium.Env[Any, Any], seed: int) -> None:
        self.env = env
        self._begin(seed, None)

    @verb(observation="ANY", action="ANY")
    def gym_spaces(self) -> dict[str, Any]:
        """The observation and action spaces."""
        return {
            "observation": describe_space(self.env.observation_space),
            "action": describe_space(self.env.action_space),
        }

    @verb(observation="ANY", info="ANY")
    def gym_reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> dict[str, Any]:
        """Gymnasium's reset, with its `seed` and `options`."""
        if seed is not None:
            check_count("seed", seed, least=0)
        if not isinstance(options, dict | None):
            raise SettingError(f"options must be a map, not {options!r:.80}")
        self._begin(seed, options)
        return {"observation": self._observation, "info": self.info}

    @verb(observation="ANY", **STEP_PORTS)
    def gym_step(self, action: Any) -> dict[str, Any]:
        """Gymnasium's step. A discrete `action` may also be given by name."""
        if not self.live:
            raise ResetNeededError("The episode has ended: reset to start another")
        self._observation, *outcome = self.env.step(_ACTIONS_BY_NAME.get(str(action).upper(), action))
        return {"observation": self._observation, **self._stepped(*outcome)}

    @verb(**EPISODE_PORTS)
    def reset(self) -> dict[str, Any]:
        """Leaves an episode under way alone, and starts an ended one again."""
        if not self.live:
            self._begin(None, {name: self.info[name] for name in ("episode_id", "scene_id") if name in self.info})
        instruction = self._opening.get("instruction")
        text = instruction.get("text") if isinstance(instruction, dict) else instruction
        return {name: str(self._opening.get(name, "")) for name in EPISODE_PORTS} | {"instruction": text or ""}

    @verb(**STEP_PORTS)
    def step_discrete(self, action: int = 1) -> dict[str, Any]:
        """Takes one `action`, by its number."""
        return {name: value for name, value in self.gym_step(action).items() if name != "observation"}

    @verb(rgb="IMAGE", depth="DEPTH", raw_obs="ANY")
    def observe_egocentric(self, *, with_raw_obs: bool = True) -> dict[str, Any]:
        """What the agent sees, and the whole observation too if `with_raw_obs` is true."""
        rgb, depth = map(self._observation.get, ("rgb", "depth"))
        return {"rgb": rgb, "depth": depth, "raw_obs": self._observation if with_raw_obs else None}

    @verb(**SCORE_PORTS)
    def evaluate(self) -> dict[str, Any]:
        """The metrics of the episode so far. As text, one that the episode does not have is `nan`."""
        metrics = self._metrics()
        return {
            "metrics": metrics,
            "success": f"{metrics.get('success', math.nan):.4g}",
            "spl": f"{metrics.get('spl', math.nan):.4f}",
        }

    def _metrics(self) -> dict[str, Any]:
        return self.info.get("metrics", {})

    def _begin(self, seed: int | None, options: dict[str, Any] | None) -> None:
        self._observation, self.info = self.env.reset(seed=seed, options=options)
        self._opening, self.live, self.revision = self.info, True, uuid.uuid4().hex

    def _stepped(self, reward: float, terminated: bool, truncated: bool, info: dict[str, Any]) -> dict[str, Any]:
        self.info, self.live, self.revision = info, not (terminated or truncated), uuid.uuid4().hex
        return {"reward": reward, "terminated": terminated, "truncated": truncated, "info": info}
