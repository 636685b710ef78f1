"""Runs a published network, with the word and category ids and the actions that it was trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from navarena_agents.policies.policy import Batch, Policy
from navarena_agents.policies.published.checkpoint import PublishedCheckpoint
from navarena_agents.policies.published.ids import CategoryIds, WordIds
from navarena_agents.policies.published.pictures import transformed_size
from navarena_gym import Action
from navarena_gym.benchmark import EnvironmentBrief, EpisodeBrief
from navarena_gym.core.errors import DataNotFoundError, SettingError


@dataclass
class _Episode:
    checkpoint: PublishedCheckpoint
    random: np.random.Generator
    brief: EpisodeBrief | None
    choice: int | None = None


class PublishedPolicy(Policy):
    """The policy of a `checkpoint` under the `settings` of `PublishedAgent`. The episodes of a batch take turns."""

    def __init__(
        self, checkpoint: PublishedCheckpoint, environment: EnvironmentBrief, settings: Mapping[str, Any]
    ) -> None:
        self._checkpoint, self._settings, network = checkpoint, settings, checkpoint.network
        self._check_spaces(environment)
        deterministic = settings.get("deterministic")
        deterministic = not checkpoint.samples_actions if deterministic is None else deterministic
        super().__init__(environment, [*network.cameras, *network.readings], deterministic)
        self.warnings = [*checkpoint.warnings, *self._match_ids(environment)]
        self.warnings += checkpoint.setup.warnings_for(environment.protocol)
        if deterministic == checkpoint.samples_actions:
            usual = "samples its actions" if checkpoint.samples_actions else "takes the likeliest action"
            self.warnings.append(f"The checkpoint's own code {usual} when it evaluates, and this run does not.")
        self._names = {number: name for name, number in (environment.dataset.categories or {}).items()}
        self._episodes: dict[int, _Episode] = {}

    def begin(self, slot: int, seed: int, episode: EpisodeBrief | None = None) -> None:
        self._episodes[slot] = _Episode(self._checkpoint.with_own_memory(), np.random.default_rng(seed), episode)

    def act_in(self, slots: Sequence[int], observations: Batch) -> np.ndarray:
        rows = ({key: values[row] for key, values in observations.items()} for row in range(len(slots)))
        return np.array([self._act(self._episodes[slot], row) for slot, row in zip(slots, rows)])

    def _act(self, episode: _Episode, observation: dict[str, np.ndarray]) -> Action:
        if self._words:
            observation["instruction"] = self._words.translate(observation["instruction"])
        if self._categories:
            brief = episode.brief
            category = brief.object_category if brief else self._names.get(observation["objectgoal"].item())
            if (goal := self._categories.find(str(category))) is None:
                problem = self._unless_refused(f"the category {category}")
                if brief:
                    brief.note(problem)
                return Action.STOP
            observation["objectgoal"] = np.array([goal])
        logits = episode.checkpoint.logits(observation, episode.choice)
        if not self.deterministic:  # The largest logit after Gumbel noise is a draw from their softmax.
            logits = logits + episode.random.gumbel(size=len(logits))
        episode.choice = int(logits.argmax())
        return self._checkpoint.setup.actions[episode.choice]

    def _check_spaces(self, environment: EnvironmentBrief) -> None:
        checkpoint, network, protocol = self._checkpoint, self._checkpoint.network, environment.protocol
        spaces, misfit = environment.observation_space.spaces, f"{checkpoint.path} does not fit this environment"
        if missing := [key for key in (*network.cameras, *network.readings) if key not in spaces]:
            raise SettingError(f"{misfit}, which has no {' or '.join(missing)}. It is made for {network.env_id}.")
        if protocol.actions != "discrete" or max(checkpoint.setup.actions) >= protocol.action_count:
            names = ", ".join(action.name for action in checkpoint.setup.actions)
            raise SettingError(f"{misfit}: it needs the discrete actions {names}.")
        for camera, transforms in checkpoint.transforms.items():
            trained, given = checkpoint.trained_size(camera), spaces[camera].shape[:2]
            if transformed_size(given, transforms) != transformed_size(trained, transforms):
                raise SettingError(f"{misfit}: it needs a {camera}_size of {trained}, not {given}.")

    def _match_ids(self, environment: EnvironmentBrief) -> list[str]:
        checkpoint, source = self._checkpoint, self._settings.get("trained_on")
        trained_on = Path(str(source)).expanduser() if source else None
        if trained_on and not trained_on.is_file():
            raise DataNotFoundError(f"trained_on must be an episode file, and there is none at {trained_on}")
        self._words: WordIds | None = None
        self._categories: CategoryIds | None = None
        if "instruction" in checkpoint.network.readings:
            self._words = WordIds(checkpoint, environment, trained_on)
            return self._words.warnings
        if "objectgoal" not in checkpoint.network.readings:
            return []
        self._categories = categories = CategoryIds(checkpoint, environment.dataset, trained_on)
        if not categories.unknown:
            return []
        problem = self._unless_refused(f"these goals of {environment.dataset.name}: {', '.join(categories.unknown)}")
        return [f"{problem} It stops at once in their episodes, which count in the scores."]

    def _unless_refused(self, goals: str) -> str:
        """Return a sentence about `goals` that it does not know, if the user has allowed those."""
        problem = f"The checkpoint does not know {goals}."
        if self._settings.get("unknown_categories") != "stop":
            raise SettingError(
                f"{problem} Choose its own episodes with --dataset, "
                "or pass --agent-arg unknown_categories=stop to have it stop at once in those that ask for one."
            )
        return problem
