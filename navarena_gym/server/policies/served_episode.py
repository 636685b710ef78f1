"""An agent's episode, as rebuilt from what the `Remote` agent sends."""

from typing import Any, NoReturn

from navarena_gym.benchmark.agents.agent import EnvironmentBrief, EpisodeBrief, FullEpisodeBrief, Jottings
from navarena_gym.benchmark.agents.driver import Stepper
from navarena_gym.benchmark.agents.spec import Entrant
from navarena_gym.benchmark.results.records import as_plain_json
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Action, Protocol
from navarena_gym.datasets.dataset import DatasetInfo
from navarena_gym.datasets.episode import GroundTruth
from navarena_gym.envs.setup import make_action_space
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.server.arrays import space_from
from navarena_gym.server.policies.messages import EXTENSION, EXTENSION_VERSION, observation_from


class ServedEpisode:
    def __init__(self, entrant: Entrant, task: dict[str, Any]) -> None:
        self.entrant, self._task, self._rest = entrant, task, task.get(EXTENSION, {})
        if self._rest.get("version") != EXTENSION_VERSION:
            raise SettingError(f"This server needs version {EXTENSION_VERSION} of the task's {EXTENSION!r} key")
        if entrant.track == "full" and "full" not in self._rest:
            raise SettingError("This agent needs to know the way: pass --track full")
        settings, dataset = dict(task["protocol"]), self._rest["dataset"]
        self._protocol = Protocol(settings.pop("name")).override(settings)
        self._space = space_from(self._rest["observation_space"])
        info = DatasetInfo(**dataset | {"files": (), "vocabulary": tuple(dataset["vocabulary"] or ()) or None})
        entrant.prepare_once(
            EnvironmentBrief(self._space, make_action_space(self._protocol).space, self._protocol, info)
        )
        self._jottings = Jottings()
        self._stepper: Stepper | None = None

    def answer(self, message: dict[str, Any]) -> dict[str, Any]:
        self._message, self._observation = message, observation_from(message, list(self._space))
        # The agent is reset only now, since it may look around as it is.
        self._stepper = self._stepper or Stepper(self.entrant.agent, self._brief(), self._jottings)
        action, notes = self._stepper.next_action(self._observation), self._jottings.notes.copy()
        self._jottings.notes.clear()
        return {"notes": notes, "action": action.name.lower() if isinstance(action, Action) else as_plain_json(action)}

    def end(self, result: dict[str, Any]) -> None:
        if self._stepper and "metrics" in result:
            self._stepper.end(result["metrics"])

    def _brief(self) -> EpisodeBrief:
        task, jottings = self._task, self._jottings
        onboard = EpisodeBrief(
            **{name: task[name] for name in ("episode_id", "scene_id", "seed", "instruction", "language")},
            object_category=task["goal_category"],
            protocol=self._protocol,
            intrinsics=task["intrinsics"],
            depth_intrinsics=task["depth_intrinsics"],
            observe_egocentric=_cannot_pull,
            observe_panorama=_cannot_pull,
            observe_semantic=self._semantic,
            note=lambda content: jottings.notes.append(as_plain_json(content)),
            watch=lambda callback: setattr(jottings, "on_frame", callback),
            on_end=lambda callback: setattr(jottings, "on_end", callback),
        )
        if self.entrant.track != "full":
            return onboard
        full, truth = self._rest["full"], self._rest["full"]["ground_truth"]
        return FullEpisodeBrief(
            **vars(onboard),
            goals=full["goals"],
            reference_path=full["reference_path"],
            ground_truth=truth and GroundTruth(truth["locations"], tuple(truth["actions"])),
            navmesh=NavMesh(full["navmesh"]),
            pose=lambda: self._message["privileged"]["pose"],
            observe_top_down_map=_cannot_pull,
            observe_privileged=lambda: self._message["privileged"],
        )

    def _semantic(self) -> dict[str, Any]:
        if "labels" not in self._rest:
            _cannot_pull()
        return {"semantic": self._observation["semantic"], "labels": dict(self._rest["labels"])}


def _cannot_pull(*arguments: Any, **options: Any) -> NoReturn:
    raise SettingError("A remote agent cannot pull pictures: name them in --env-arg sensors=[rgb,depth,panorama]")
