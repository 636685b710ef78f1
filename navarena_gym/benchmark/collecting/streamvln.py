"""What `VLNActionDataset` of InternRobotics/StreamVLN reads."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from navarena_gym.benchmark.collecting.sink import Frame, InstructionSink, Sink, UnfitEpisodeError
from navarena_gym.benchmark.results.records import Record
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Action, Protocol
from navarena_gym.envs.env import Observation


@Sink.register("streamvln")
class StreamVLNSink(InstructionSink):
    """`annotations.json`, and a folder of frames for each of its entries."""

    implies_stop = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        require_arrow_steps(protocol := self.env.protocol)
        # The reader sorts the names as text.
        self._digits = max(3, len(str(min(protocol.max_steps, protocol.max_moves or protocol.max_steps) + 1)))

    def begin(self) -> None:
        super().begin()
        self._video = f"images/{self.number:06d}"
        self.clear(self._video)

    def add(self, frame: Frame, observation: Observation) -> None:
        name = f"{frame.step + 1:0{self._digits}d}.{self.image_format}"
        self.save_picture(f"{self._video}/rgb/{name}", observation["rgb"])

    def finish(self, frames: Sequence[Frame]) -> Record:
        labels, taken = arrivals(frames)
        entry = {"id": self.number, "video": self._video, "instructions": [self.instruction], "actions": labels}
        return {"entry": entry | {"actions_taken": taken}}

    @classmethod
    def write_index(cls, root: Path, records: Iterable[Record]) -> None:
        rows = (record["entry"] | {key: record[key] for key in ("scene_id", "episode_id")} for record in records)
        cls.write_json(root / "annotations.json", rows)


def require_arrow_steps(protocol: Protocol) -> None:
    """StreamVLN and InternNav write actions as arrows, whose sizes are fixed in their prompts and evaluators."""
    if (protocol.step_size, protocol.turn_angle) != (0.25, 15):
        raise SettingError(
            f"This format's actions mean 0.25 m and 15 degrees, not {protocol.step_size:g} m and "
            f"{protocol.turn_angle:g}: pass --protocol streamvln"
        )


def arrivals(frames: Sequence[Frame]) -> tuple[list[int], list[int]]:
    """Return the labels and the actions taken, each beside the frame that it leads to. The reader adds the stop."""
    if any(max(frame.label, frame.action) > Action.RIGHT for frame in frames):
        raise UnfitEpisodeError("the format has only stop, forward, left and right")
    if frames[-1].label != Action.STOP:
        raise UnfitEpisodeError("it ran out of steps, and the format would label its last frame as a stop")
    return [-1, *(int(frame.label) for frame in frames[:-1])], [-1, *(int(frame.action) for frame in frames[:-1])]
