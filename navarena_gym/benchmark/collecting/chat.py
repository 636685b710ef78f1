"""Conversations with pictures, as Hugging Face's `datasets` loads them and TRL's `SFTTrainer` takes them."""

import json
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from navarena_gym.benchmark.collecting.sink import Frame, InstructionSink, Sink
from navarena_gym.benchmark.results.records import Record
from navarena_gym.core.errors import import_extra
from navarena_gym.core.protocols import DISCRETE_ACTIONS
from navarena_gym.core.settings import check_count
from navarena_gym.envs.env import Observation
from navarena_gym.storage.files import atomic_write

_NAMES = [action.name.lower() for action in DISCRETE_ACTIONS]
# How `datasets` learns that a column holds pictures. Releases before and after 4.0 both read a list in this form.
_FEATURES = {"huggingface": json.dumps({"info": {"features": {"images": [{"_type": "Image"}]}}})}


@Sink.register("chat")
class ChatSink(InstructionSink):
    """A Parquet file for each episode, which appears only when it is whole. Each turn is a view and some actions."""

    def __init__(self, *arguments: Any, actions_per_turn: int = 4) -> None:
        super().__init__(*arguments)
        check_count("actions_per_turn", actions_per_turn)
        self._actions_per_turn = actions_per_turn
        self._arrow = import_extra("pyarrow", "parquet", "--format chat")
        self._parquet = import_extra("pyarrow.parquet", "parquet", "--format chat")

    def begin(self) -> None:
        super().begin()
        self._path = self.root / f"train/{self.number:06d}.parquet"
        self._path.unlink(missing_ok=True)
        self._turns: list[list[Frame]] = []
        self._pictures: list[Future[bytes]] = []

    def add(self, frame: Frame, observation: Observation) -> None:
        turn = self._turns[-1] if self._turns else []
        # Once the agent has gone its own way, the next label no longer follows from the turn's picture.
        if 0 < len(turn) < self._actions_per_turn and turn[-1].action == turn[-1].label:
            turn.append(frame)
        else:
            self._turns.append([frame])
            self._pictures.append(self.encode_picture(observation["rgb"]))

    def finish(self, frames: Sequence[Frame]) -> Record:
        messages: list[dict[str, Any]] = []
        for turn in self._turns:
            question = [] if messages else [_text(self._prompt())]
            messages.append({"role": "user", "content": [*question, {"type": "image", "text": None}]})
            messages.append({"role": "assistant", "content": [_text(", ".join(_NAMES[one.label] for one in turn))]})
        row = {
            "messages": messages,
            "images": [
                {"bytes": picture.result(), "path": f"{turn[0].step}.{self.image_format}"}
                for turn, picture in zip(self._turns, self._pictures)
            ],
            "actions_taken": [[_NAMES[frame.action] for frame in turn] for turn in self._turns],
            "scene_id": self.env.episode.scene_id,
            "episode_id": self.env.episode.episode_id,
        }
        with atomic_write(self._path) as file:
            self._parquet.write_table(self._arrow.Table.from_pylist([row], metadata=_FEATURES), file)
        return {}

    def _prompt(self) -> str:
        protocol = self.env.protocol
        return (
            f"You are a robot in a building. Your task: {self.instruction}\n"
            f"After each view, answer with up to {self._actions_per_turn} actions, separated by commas, out of: "
            f"{', '.join(_NAMES[: protocol.action_count])}. A step forward is {protocol.step_size:g} m, and a turn is "
            f"{protocol.turn_angle:g} degrees."
        )


def _text(text: str) -> dict[str, str | None]:
    return {"type": "text", "text": text}
