"""R2R-CE: follow an English instruction, and stop within 3 m of where it ends."""

from navarena_gym.core.protocols import Protocol
from navarena_gym.datasets import releases
from navarena_gym.tasks.instruction import InstructionTokens
from navarena_gym.tasks.task import Task

_VGA = (480, 640)

OFFICIAL = Protocol()
# The settings of three projects whose scores are often compared with the official ones. They use them for RxR-CE too.
PAPERS = (
    Protocol("navid", rgb_size=_VGA, depth_size=_VGA, turn_angle=30.0),
    Protocol("streamvln", rgb_size=_VGA, depth_size=_VGA, hfov=79.0),
    Protocol("internnav", rgb_size=_VGA, depth_size=_VGA, hfov=79.0, tilt_angle=15.0),
)

R2R_CE = Task(releases.R2R_CE, (OFFICIAL, *PAPERS), (InstructionTokens,), needs="instruction")
