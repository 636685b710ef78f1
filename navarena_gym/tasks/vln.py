"""VLN: follow an instruction through a generated house, and stop beside the landmark that it ends at."""

from navarena_gym.core.protocols import Protocol
from navarena_gym.datasets import releases
from navarena_gym.tasks.instruction import InstructionTokens
from navarena_gym.tasks.odometry import Odometry
from navarena_gym.tasks.task import Task

# R2R-CE's 3 m would take in the whole room, and often the next.
OFFICIAL = Protocol(success_distance=1.0)

VLN = Task(releases.VLN, (OFFICIAL,), (InstructionTokens, Odometry), needs="instruction")
