"""RxR-CE: follow a long instruction in English, Hindi or Telugu, with a small robot that does not slide."""

from dataclasses import replace

from navarena_gym.datasets import releases
from navarena_gym.tasks import objectnav, r2r_ce
from navarena_gym.tasks.instruction import InstructionTokens
from navarena_gym.tasks.task import Task

# The dataset has no vocabulary, so tokens are bytes, and a letter of Hindi or Telugu takes three.
_INSTRUCTION_BYTES = 4096

OFFICIAL = replace(objectnav.OFFICIAL, success_distance=3.0)  # Both challenges use the same robot.
_PROTOCOLS = tuple(replace(protocol, instruction_length=_INSTRUCTION_BYTES) for protocol in (OFFICIAL, *r2r_ce.PAPERS))

RXR_CE = Task(releases.RXR_CE, _PROTOCOLS, (InstructionTokens,), needs="instruction")
