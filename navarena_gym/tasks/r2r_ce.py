"""R2R-CE: follow an English instruction, and stop within 3 m of where it ends."""

from navarena_gym.core.protocols import Protocol
from navarena_gym.datasets import releases
from navarena_gym.tasks.instruction import InstructionTokens
from navarena_gym.tasks.task import Task

OFFICIAL = Protocol()

R2R_CE = Task(releases.R2R_CE, {"official": OFFICIAL}, (InstructionTokens,), needs="instruction")
