"""What `LazyVLNCEDataset` of AnjieCheng/NaVILA reads."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from navarena_gym.benchmark.collecting.sink import Frame, InstructionSink, Sink, UnfitEpisodeError
from navarena_gym.benchmark.results.records import Record
from navarena_gym.core.protocols import Action
from navarena_gym.envs.env import Observation

# Its models answer with at most 75 cm or 45 degrees.
_MOST_CENTIMETRES, _MOST_DEGREES = 75, 45
_STOP = "I think I should stop because I have finished the instruction."


@Sink.register("navila")
class NaVILASink(InstructionSink):
    """`annotations.json`, with a row for each decision that lists every frame up to it."""

    def begin(self) -> None:
        super().begin()
        self.clear(f"train/{self.number}")

    def add(self, frame: Frame, observation: Observation) -> None:
        self.save_picture(f"train/{_frame_name(self.number, frame.step, self.image_format)}", observation["rgb"])

    def finish(self, frames: Sequence[Frame]) -> Record:
        if any(frame.label > Action.RIGHT for frame in frames):
            raise UnfitEpisodeError("the format has only stop, forward, left and right")
        answers = list(self._answers(frames))
        return {"entry": {"video": self.number, "ending": self.image_format, "q": self.instruction, "a": answers}}

    @classmethod
    def write_index(cls, root: Path, records: Iterable[Record]) -> None:
        cls.write_json(root / "annotations.json", (row for record in records for row in _rows(record)))

    def _answers(self, frames: Sequence[Frame]) -> Iterator[tuple[int, str, list[int]]]:
        """Yield each decision's step, its text and the actions taken. Equal labels merge while they were followed."""
        protocol, start = self.env.protocol, 0
        while start < len(frames):
            label, end = frames[start].label, start + 1
            is_forward = label == Action.FORWARD
            size, most = (
                (100 * protocol.step_size, _MOST_CENTIMETRES) if is_forward else (protocol.turn_angle, _MOST_DEGREES)
            )
            while (
                end < len(frames)
                and frames[end].label == frames[end - 1].action == label
                and (end - start + 1) * size <= most
            ):
                end += 1
            amount = f"{(end - start) * size:g}"
            move = f"move forward {amount} cm" if is_forward else f"turn {Action(label).name.lower()} {amount} degree"
            text = _STOP if label == Action.STOP else f"The next action is {move}."
            yield start, text, [int(frame.action) for frame in frames[start:end]]
            start = end


def _frame_name(video: int, step: int, ending: str) -> str:
    return f"{video}/frame_{step}.{ending}"


def _rows(record: Record) -> Iterator[dict[str, Any]]:
    entry = record["entry"]
    names = [_frame_name(entry["video"], step, entry["ending"]) for step in range(record["frame_count"])]
    for decision, (step, answer, taken) in enumerate(entry["a"]):
        row = {"video_id": f"{entry['video']}-{decision}", "q": entry["q"], "a": answer, "frames": names[: step + 1]}
        yield row | {"actions_taken": taken, "scene_id": record["scene_id"], "episode_id": record["episode_id"]}
