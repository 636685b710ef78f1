"""An agent's episode, as rebuilt from what the `Remote` agent sends."""

from typing import Any, NoReturn

from navarena_gym.benchmark.agents.briefs import EnvironmentBrief, EpisodeBrief, EpisodeHooks, FullEpisodeBrief
from navarena_gym.benchmark.agents.calling import wait_for
from navarena_gym.benchmark.agents.spec import LoadedAgent
from navarena_gym.benchmark.results.notes import as_note
from navarena_gym.benchmark.results.records import as_plain_json
from navarena_gym.benchmark.results.settings import protocol_of
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import DISCRETE_ACTIONS, DiscreteAction
from navarena_gym.datasets.dataset import DatasetInfo
from navarena_gym.datasets.episode import GroundTruth
from navarena_gym.envs.setup import make_action_space
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.server.arrays import space_from
from navarena_gym.server.policies.messages import EXTENSION, EXTENSION_VERSION, observation_from
from navarena_gym.tasks.goal_description import GoalDescription, describe_goal


class ServedEpisode:
    """One episode of a served agent.

    Args:
        loaded: The agent.
        task: The `task` of the `episode_start` message.

    Raises:
        SettingError: If the message is not from the `Remote` agent, or lacks what the agent's track needs.
    """

    def __init__(self, loaded: LoadedAgent, task: dict[str, Any]) -> None:
        self.loaded, self._task, self._extension = loaded, task, task.get(EXTENSION, {})
        if self._extension.get("version") != EXTENSION_VERSION:
            raise SettingError(f"This server needs version {EXTENSION_VERSION} of the task's {EXTENSION!r} key")
        if loaded.track == "full" and "full" not in self._extension:
            raise SettingError("This agent needs to know the way: pass --track full")
        settings, dataset = dict(task["protocol"]), self._extension["dataset"]
        self._protocol = protocol_of(settings.pop("name"), settings)
        self._space = space_from(self._extension["observation_space"])
        info = DatasetInfo(**dataset | {"files": (), "vocabulary": tuple(dataset["vocabulary"] or ()) or None})
        brief = EnvironmentBrief(self._space, make_action_space(self._protocol).space, self._protocol, info)
        self._hooks = EpisodeHooks(warnings=list(loaded.instances[0].prepare_once(brief)))
        self._player, self._has_begun = loaded.instances[0].only_player, False

    def answer(self, message: dict[str, Any]) -> dict[str, Any]:
        """Return the payload of the `action` that answers `message`, the payload of an `observation`."""
        self._message, self._observation = message, observation_from(message, list(self._space))
        if not self._has_begun:  # The agent is reset only now, because its `reset` may already observe.
            self._has_begun = True
            wait_for(self._player.reset(self._brief(), self._hooks))
        action, hooks = wait_for(self._player.next_action(lambda: self._observation)), self._hooks
        told = {"notes": hooks.notes, "warnings": hooks.warnings}
        hooks.notes, hooks.warnings = [], []
        return told | {"action": action.name.lower() if isinstance(action, DiscreteAction) else as_plain_json(action)}

    def end(self, result: dict[str, Any]) -> None:
        """Give the agent the metrics in `result`, the payload of the `episode_end` message."""
        if self._has_begun and "metrics" in result:
            wait_for(self._player.end(result["metrics"]))

    def _brief(self) -> EpisodeBrief:
        task, hooks = self._task, self._hooks
        goal = describe_goal(task["instruction"], task["goal_category"], self._observation)

        def describe_goals() -> list[GoalDescription]:
            if self._protocol.subtask_stop:
                raise SettingError("A served agent cannot have several goals described: read them in the observation")
            return [goal]

        onboard = EpisodeBrief(
            **{name: task[name] for name in ("episode_id", "scene_id", "seed", "instruction", "language")},
            object_category=task["goal_category"],
            protocol=self._protocol,
            intrinsics=task["intrinsics"],
            depth_intrinsics=task["depth_intrinsics"],
            observe_egocentric=_cannot_pull,
            observe_panorama=_cannot_pull,
            observe_semantic=self._semantic,
            describe_goals=describe_goals,
            note=lambda content: hooks.notes.append(as_note(content)),
            watch=hooks.set_on_frame,
            on_end=hooks.set_on_end,
            warn=lambda warning: hooks.warnings.append(str(warning)),
        )
        if self.loaded.track != "full":
            return onboard
        full, truth = self._extension["full"], self._extension["full"]["ground_truth"]
        return FullEpisodeBrief(
            **vars(onboard),
            goals=full["goals"],
            reference_path=full["reference_path"],
            ground_truth=truth and GroundTruth(truth["locations"], tuple(truth["actions"])),
            navmesh=NavMesh(full["navmesh"]),
            pose=lambda: self._message["privileged"]["pose"],
            observe_orthographic=_cannot_pull,
            observe_top_down_map=_cannot_pull,
            observe_privileged=lambda: self._message["privileged"],
            oracle_action=lambda: self._privileged_action("oracle_action"),
            reference_path_action=lambda: self._privileged_action("reference_path_action"),
        )

    def _privileged_action(self, key: str) -> Any:
        action = self._message["privileged"][key]
        return action if self._protocol.actions == "waypoint" else DISCRETE_ACTIONS[action]

    def _semantic(self) -> dict[str, Any]:
        if "labels" not in self._extension:
            _cannot_pull()
        return {"semantic": self._observation["semantic"], "labels": dict(self._extension["labels"])}


def _cannot_pull(*arguments: Any, **options: Any) -> NoReturn:
    raise SettingError("A remote agent cannot pull pictures: name them in --env-arg sensors=[rgb,depth,panorama]")
