"""One episode of a run, and what a replayer is."""

from abc import ABC, abstractmethod
from typing import Any

from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.core.errors import UnknownEpisodeError
from navarena_gym.core.poses import rotation_of
from navarena_gym.core.registry import REPLAYERS, Registered
from navarena_gym.datasets.episode import names_scene
from navarena_gym.datasets.locating import PathArgument


class ReplayLoader:
    """Finds one episode of a finished run.

    Args:
        run_dir: The run's folder.
        episode_id: The episode's id, or None for the run's first.
        scene_id: Its scene, which is needed where ids repeat across scenes.

    Raises:
        UnknownEpisodeError: If no episode fits, or several do.
    """

    def __init__(self, run_dir: PathArgument, episode_id: object = None, scene_id: str | None = None) -> None:
        folder = RunFolder(run_dir)
        self.path, self.run = folder.path, folder.results()["run"]
        found = [
            record
            for record in folder.records()
            if episode_id is None or record["episode_id"] == str(episode_id)
            if scene_id is None or names_scene(scene_id, record["scene_id"])
        ]
        if not found:
            raise UnknownEpisodeError(
                f"{folder.path} has no episode {episode_id!r}" + f" in {scene_id!r}" * bool(scene_id)
            )
        if len(found) > 1 and episode_id is not None:
            raise UnknownEpisodeError(
                f"Episode {episode_id!r} is in several scenes: name one, such as {found[0]['scene_id']}"
            )
        self.record = found[0]

    def load(self) -> dict[str, Any]:
        """Return the record, with `trajectory`: each step's position, rotation (xyzw) and the action that led to it."""
        record = self.record
        steps = enumerate(zip(record["positions"], record["headings"], [None, *record["actions"]]))
        trajectory = [
            {"step": step, "position": position, "rotation": rotation_of(heading), "action": action}
            for step, (position, heading, action) in steps
        ]
        return record | {"trajectory": trajectory, "metadata": record["metrics"]}


class BaseReplayer(Registered, ABC):
    """The base of what `navarena replay --replayer` runs.

    Args:
        loader: The episode to replay.
        **options: The replayer's own settings.
    """

    registry = REPLAYERS

    def __init__(self, loader: ReplayLoader, **options: Any) -> None:
        self.loader, self.options = loader, options

    @abstractmethod
    def replay(self, output_path: PathArgument) -> None:
        """Write the replay to `output_path`."""
