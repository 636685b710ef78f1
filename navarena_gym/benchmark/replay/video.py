"""A video of an episode, drawn again from its record: the camera, the map with both paths, the goal, and the notes."""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from navarena_gym.benchmark.agents.briefs import episode_seed
from navarena_gym.benchmark.replay.base import BaseReplayer
from navarena_gym.benchmark.results.notes import ShownNote, pictures_folder, shown_note
from navarena_gym.benchmark.results.outcomes import goals_reached
from navarena_gym.benchmark.results.records import action_name, trajectory_of
from navarena_gym.benchmark.results.settings import protocol_of
from navarena_gym.core.errors import DataNotFoundError, import_extra
from navarena_gym.core.settings import check_choice
from navarena_gym.datasets.locating import PathArgument, user_path
from navarena_gym.envs.making import make_unwrapped
from navarena_gym.metrics.navigation import ALWAYS_RECORDED
from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.top_down import draw_top_down
from navarena_gym.simulators.native import NativeSimulator
from navarena_gym.storage.files import replace_file

_SIDE, _MARGIN, _FONT_SIZE, _LINE_PITCH = 432, 10, 16, 22
_NOTES_HEIGHT, _GOAL_SIDE, _LONGEST_NOTE = 220, 120, 1500
_UNUSED_ARGUMENTS = ("reward_fn", "tokenizer", "camera_config", "camera_names", "gpu_id")
_BACKGROUND, _TEXT_COLOR, _STATUS_COLOR = (24, 28, 36), (240, 240, 240), (160, 170, 185)


@BaseReplayer.register("video")
class VideoReplayer(BaseReplayer):
    """Draws an episode again as a video.

    Args:
        loader: The episode to replay.
        **options: `fps`, `font` (a file), and `env_args` for data that has moved since the run.
    """

    def replay(self, output_path: PathArgument) -> None:
        """Write the video to `output_path`, which ends in `.mp4` or `.gif`."""
        path, fps = user_path(output_path), self.options.get("fps", 10)
        check_choice("video format", path.suffix.lower(), (".mp4", ".gif"))
        write = _write_gif if path.suffix.lower() == ".gif" else _write_mp4
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            write(partial := Path(scratch, f"video{path.suffix.lower()}"), self._frames(), fps)
            replace_file(partial, path)

    def _frames(self) -> Iterator[Image.Image]:
        run, record = self.loader.run, self.loader.record
        arguments = {name: value for name, value in run["env_args"].items() if name not in _UNUSED_ARGUMENTS}
        env = make_unwrapped(
            run["env"],
            **arguments
            | {"protocol": protocol_of(run["protocol"], run["settings"]), "sensors": [], "simulator": "native"}
            | self.options.get("env_args", {}),
        )
        protocol, trajectory = env.protocol, trajectory_of(record, run)
        episode = env.episodes.find(record["episode_id"], record["scene_id"])
        if protocol.randomize:  # The episode's seed gives its camera again.
            env.reset(seed=episode_seed(run["seed"], episode), options={"episode": episode})
            protocol = env.episode_protocol
        simulator = NativeSimulator(1, protocol)
        simulator.place(0, env.episodes.scene(episode.scene_id), episode.start_position, 0.0, episode.goals)
        navmesh, reference = simulator.navmesh(0), trajectory.reference_locations
        if reference is None:
            reference = navmesh.path(episode.start_position, episode.goals)

        camera = Camera(_SIDE, _SIDE * protocol.rgb_size[1] // protocol.rgb_size[0] // 2 * 2, protocol.hfov, rgb=True)
        mounted_tilt = np.radians(protocol.camera_tilt)
        width, given = camera.width + _SIDE, record["given_goals"]
        goals = np.concatenate([episode.goals, trajectory.goals])  # A task may have set others since the start.
        aims = [goal["text"] or "Go to the goal." * bool(len(goals)) or env.task.name for goal in given] or [""]
        notes = [(entry["step"], shown_note(entry)) for entry in record["notes"]]
        font = self._font("".join([*aims, *(note.text for _, note in notes)]))
        wrapped_aims = [_wrapped(aim, font, width - 2 * _MARGIN) for aim in aims]
        notes_top = _SIDE + 2 * _MARGIN + _LINE_PITCH * (max(map(len, wrapped_aims)) + 1)
        for step, (position, yaw, tilt) in enumerate(zip(trajectory.positions, trajectory.headings, trajectory.tilts)):
            frame = Image.new("RGB", (width, notes_top + _NOTES_HEIGHT * bool(notes)), _BACKGROUND)
            present = max(
                (place for place, goal in enumerate(given) if goal.get("steps", [np.inf])[0] <= step), default=0
            )
            goal = given[present] if given else {}
            if "steps" in goal:
                goals, reference = (np.reshape(goal[name], (-1, 3)) for name in ("goals", "shortest_path"))
            eye = np.array([[*(position + (0, protocol.camera_height, 0)), yaw, tilt + mounted_tilt]])
            view: Any = simulator.draw(np.zeros(1, int), eye, [camera])[0].rgb
            frame.paste(Image.fromarray(view[0]))
            overhead = draw_top_down(navmesh, trajectory.positions[: step + 1], yaw, goals, _SIDE, reference)
            frame.paste(Image.fromarray(overhead), (camera.width, 0))
            if picture := self._picture(goal.get("picture"), _GOAL_SIDE):
                frame.paste(picture, (_MARGIN, _MARGIN))
            pen = ImageDraw.Draw(frame)
            for row, line in enumerate([self._status(step), *wrapped_aims[present]]):
                pen.text(
                    (_MARGIN, _SIDE + _MARGIN + row * _LINE_PITCH), line, _TEXT_COLOR if row else _STATUS_COLOR, font
                )
            self._draw_notes(frame, notes_top, [note for made_at, note in notes if made_at <= step], font)
            yield frame

    def _draw_notes(self, frame: Image.Image, top: int, notes: list[ShownNote], font: Any) -> None:
        """The latest picture, and beside it as many of the latest words as fit."""
        latest = next((note.pictures[-1] for note in reversed(notes) if note.pictures), None)
        left, room, lines = _MARGIN, _NOTES_HEIGHT // _LINE_PITCH, list[tuple[str, Any]]()
        if picture := self._picture(latest, _NOTES_HEIGHT - _MARGIN):
            frame.paste(picture, (_MARGIN, top))
            left += picture.width + _MARGIN
        for note in (note for note in reversed(notes) if note.text):
            words = f"{note.role}: " * bool(note.role) + note.text[:_LONGEST_NOTE]
            wrapped, color = (
                _wrapped(words, font, frame.width - left - _MARGIN),
                _STATUS_COLOR if lines else _TEXT_COLOR,
            )
            if lines and len(lines) + len(wrapped) > room:
                break
            lines[:0] = [(line, color) for line in wrapped[:room]]
        for row, (line, color) in enumerate(lines):
            ImageDraw.Draw(frame).text((left, top + row * _LINE_PITCH), line, color, font)

    def _picture(self, path: str | None, height: int) -> Image.Image | None:
        """None too if the run was passed on without its pictures."""
        if not path or not (file := self.loader.path / pictures_folder(self.loader.record) / Path(path).name).is_file():
            return None
        with Image.open(file) as image:
            return ImageOps.contain(image.convert("RGB"), (_SIDE, height))

    def _status(self, step: int) -> str:
        record = self.loader.record
        parts = [
            f"Episode {record['episode_id']}" + " (generated)" * record["generated"],
            f"step {step} of {len(record['actions'])}",
        ]
        if step and (action := record["actions"][step - 1]) >= 0:
            parts.append(action_name(action))
        if record["distances"][step] is not None:
            parts.append(f"{record['distances'][step]:.1f} m to go")
        if step == len(record["actions"]) and record["goal_count"] > 1:
            parts.append(f"{goals_reached(record)} of {record['goal_count']} goals reached")
        elif step == len(record["actions"]) and "success" in record["metrics"]:
            parts.append("success" if record["metrics"]["success"] else "no success")
        if step == len(record["actions"]) and record["goal_count"] <= 1:
            own = (name for name in record.get("task_metrics", ()) if name not in ALWAYS_RECORDED)
            parts += [f"{name} {record['metrics'][name]:.4g}" for name in own]
        return " ".join(", ".join(parts).split())

    def _font(self, text: str) -> Any:
        if file := self.options.get("font"):
            try:
                return ImageFont.truetype(user_path(file), _FONT_SIZE)
            except OSError as error:
                raise DataNotFoundError(f"The font {file} cannot be read: {error}") from error
        if any(letter.isalpha() and not letter.isascii() for letter in text):
            warnings.warn(
                "The built-in font may lack some of this episode's letters: pass --font with one that has them",
                stacklevel=1,
            )
        return ImageFont.load_default(_FONT_SIZE)


def _wrapped(text: str, font: Any, width: int) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and font.getlength(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _write_gif(path: Path, frames: Iterator[Image.Image], fps: float) -> None:
    next(frames).save(path, save_all=True, append_images=frames, duration=1000 / fps, loop=0)


def _write_mp4(path: Path, frames: Iterator[Image.Image], fps: float) -> None:
    ffmpeg = import_extra("imageio_ffmpeg", "video", "Writing MP4, unlike GIF,")
    first = next(frames)
    quickly = ["-preset", "veryfast"]  # The default takes longer than all the drawing, for a file of the same size.
    writer = ffmpeg.write_frames(str(path), first.size, fps=fps, macro_block_size=2, quality=7, output_params=quickly)
    try:
        writer.send(None)
        writer.send(first.tobytes())
        for frame in frames:
            writer.send(frame.tobytes())
    finally:
        writer.close()
