"""Noise on pictures and on motion, as habitat-sim defines it.

Each model is a frozen dataclass of plain settings. It holds no state: the caller passes the NumPy generator, so equal
generators give equal noise. The distributions are Habitat's, but the random numbers are not.
"""

from navarena_gym.simulators.noise.motion import NoisyMotion, PyRobotMotionNoise
from navarena_gym.simulators.noise.pictures import GaussianRgbNoise, RedwoodDepthNoise

__all__ = ["GaussianRgbNoise", "NoisyMotion", "PyRobotMotionNoise", "RedwoodDepthNoise"]
