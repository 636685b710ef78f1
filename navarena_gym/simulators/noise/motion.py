"""Noise on forward steps and turns, as the PyRobot project measured it on two robots (Murali et al., 2019)."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from navarena_gym.core.errors import InvalidActionError
from navarena_gym.core.settings import check_choice
from navarena_gym.simulators.noise.fields import store_as_float

_TRUNCATION = 3.0  # Standard deviations.
_LARGEST_SHORTFALL = 0.95  # The share of the intended motion that an error can take away.
_STANDARD_NORMAL = NormalDist()


class NoisyMotion(NamedTuple):
    """What an action really does: first a translation, in the frame that the agent had before it, then a turn.

    Attributes:
        forward: Metres ahead.
        left: Metres to the left.
        turn: Radians to the left.
    """

    forward: float
    left: float
    turn: float


class _Error(NamedTuple):
    mean: float
    variance: float


class _ActionErrors(NamedTuple):
    ahead: _Error
    right: _Error
    turn: _Error


class _ControllerErrors(NamedTuple):
    stepping: _ActionErrors
    turning: _ActionErrors


_ERRORS = {
    "LoCoBot": {
        "ILQR": _ControllerErrors(
            stepping=_ActionErrors(_Error(0.014, 0.006), _Error(0.009, 0.005), _Error(0.008, 0.004)),
            turning=_ActionErrors(_Error(0.003, 0.002), _Error(0.003, 0.003), _Error(0.023, 0.012)),
        ),
        "Proportional": _ControllerErrors(
            stepping=_ActionErrors(_Error(0.017, 0.007), _Error(0.042, 0.023), _Error(0.031, 0.026)),
            turning=_ActionErrors(_Error(0.001, 0.001), _Error(0.005, 0.004), _Error(0.043, 0.017)),
        ),
        "Movebase": _ControllerErrors(
            stepping=_ActionErrors(_Error(0.074, 0.019), _Error(0.036, 0.033), _Error(0.189, 0.038)),
            turning=_ActionErrors(_Error(0.002, 0.0), _Error(0.003, 0.002), _Error(0.219, 0.019)),
        ),
    },
    "LoCoBot-Lite": {
        "ILQR": _ControllerErrors(
            stepping=_ActionErrors(_Error(0.142, 0.008), _Error(0.023, 0.008), _Error(0.031, 0.028)),
            turning=_ActionErrors(_Error(0.002, 0.001), _Error(0.002, 0.002), _Error(0.122, 0.03)),
        ),
        "Proportional": _ControllerErrors(
            stepping=_ActionErrors(_Error(0.135, 0.007), _Error(0.043, 0.009), _Error(0.049, 0.009)),
            turning=_ActionErrors(_Error(0.002, 0.002), _Error(0.002, 0.001), _Error(0.054, 0.061)),
        ),
        "Movebase": _ControllerErrors(
            stepping=_ActionErrors(_Error(0.192, 0.055), _Error(0.117, 0.144), _Error(0.128, 0.143)),
            turning=_ActionErrors(_Error(0.002, 0.001), _Error(0.001, 0.001), _Error(0.173, 0.025)),
        ),
    },
}


@dataclass(frozen=True)
class PyRobotMotionNoise:
    """Habitat's `pyrobot_noisy_*` actions: every step also drifts and turns, and every turn also translates.

    An action has three independent errors: ahead, sideways and in heading. Each is normal, truncated at three standard
    deviations, and then scaled by `multiplier`. Before that scaling, the error along the intended motion is also
    truncated so that it takes away at most 95% of that motion. On average the robot overshoots and drifts to its
    right, and a step turns it to the left. A backward step mirrors both errors of translation, and a right turn
    mirrors the error of heading.

    Habitat applies the result in this order, for steps and turns alike:

    1. It translates the agent by `forward` and `left`, along the heading from before the action.
    2. It passes that translation through the navmesh, with or without sliding, as it does any step.
    3. It turns the agent by the whole of `turn`, even if the translation was blocked.

    The action collided if the squared distance moved, plus 1e-5, is less than the squared length of the noisy
    translation. So a turn can collide, and it adds to the length of the path. Stopping and looking up or down have no
    noise.

    Args:
        robot: `"LoCoBot"` or `"LoCoBot-Lite"`.
        controller: `"ILQR"`, `"Proportional"` or `"Movebase"`.
        multiplier: Scales every error, its mean included. Habitat calls it `noise_multiplier`. Its 2021 challenge
            uses 0.5, with the LoCoBot and the proportional controller.

    Raises:
        SettingError: The robot or the controller is unknown, or `multiplier` is not a number of at least 0.
    """

    robot: str = "LoCoBot"
    controller: str = "ILQR"
    multiplier: float = 1.0

    def __post_init__(self) -> None:
        check_choice("robot", self.robot, _ERRORS)
        check_choice("controller", self.controller, _ERRORS[self.robot])
        store_as_float(self, "multiplier")

    def apply(self, forward: float, turn: float, rng: np.random.Generator) -> NoisyMotion:
        """Return what an action really does.

        Args:
            forward: The intended step in metres, negative for a backward one, or 0 for a turn.
            turn: The intended turn in radians, positive to the left, or 0 for a step.
            rng: The generator to draw from. An action that neither steps nor turns draws nothing and stays still.

        Returns:
            The whole motion, which is the intended one plus its errors.

        Raises:
            InvalidActionError: The action both steps and turns. The model was not measured for such actions.
        """
        forward, turn = float(forward), float(turn)
        if forward and turn:
            raise InvalidActionError(
                f"PyRobotMotionNoise covers a step or a turn, but this action has both: {forward:g} m and {turn:g} rad"
            )
        if not (forward or turn):
            return NoisyMotion(0.0, 0.0, 0.0)
        controller = _ERRORS[self.robot][self.controller]
        errors = controller.stepping if forward else controller.turning
        translation_scale = -self.multiplier if forward < 0 else self.multiplier
        turn_scale = -self.multiplier if turn < 0 else self.multiplier
        return NoisyMotion(
            forward=forward + translation_scale * _draw_error(errors.ahead, forward, rng),
            left=-translation_scale * _draw_error(errors.right, 0.0, rng),
            turn=turn + turn_scale * _draw_error(errors.turn, turn, rng),
        )


def _draw_error(error: _Error, intended: float, rng: np.random.Generator) -> float:
    """Draw from the truncated normal distribution of one axis, along which the robot means to move by `intended`."""
    if error.variance == 0:
        return error.mean
    sigma = math.sqrt(error.variance)
    lowest = -_TRUNCATION
    if intended:
        lowest = max(lowest, (-_LARGEST_SHORTFALL * abs(intended) - error.mean) / sigma)
    low, high = _STANDARD_NORMAL.cdf(lowest), _STANDARD_NORMAL.cdf(_TRUNCATION)
    return error.mean + sigma * _STANDARD_NORMAL.inv_cdf(low + (high - low) * rng.random())
