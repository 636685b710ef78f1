"""Trains in intervals. Each ends with an evaluation and a checkpoint, so an interruption loses at most one."""

import dataclasses
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stable_baselines3.common.logger import Logger, configure

from navarena_agents.networks.devices import resolve_device
from navarena_agents.networks.network import DivergenceError, require_finite
from navarena_agents.policies.checkpoint import Checkpoint, describe_ids, describe_protocol, untrained_for
from navarena_agents.training.fine_tuning import inherit_weights, starting_checkpoint
from navarena_agents.training.history import draw_curve, merit, shown_values, values_of
from navarena_agents.training.learner import Learner, OnSteps
from navarena_agents.training.processes import Processes
from navarena_agents.training.progress import Callback, Reporter
from navarena_agents.training.recipe import NEVER_IN_CHECKPOINTS, ONLY_FOR_TRAINING, Recipe, recipe_of
from navarena_agents.training.sb3_learner import StableBaselinesLearner
from navarena_agents.training.segmenter_learner import SegmenterLearner
from navarena_agents.training.sequence_learner import SequenceLearner
from navarena_agents.training.validation import REWARD, Evaluation
from navarena_gym.benchmark.results.records import to_json
from navarena_gym.core.errors import DataNotFoundError, SettingError
from navarena_gym.core.settings import check_choice
from navarena_gym.envs.making import make_unwrapped
from navarena_gym.storage.files import atomic_write, replace_file


class Training:
    """One training run, which is made and checked here and carried out by `run`.

    The caller keeps other writers out of `output_dir`.

    Attributes:
        learner: The policy and its algorithm.
        history: The evaluations so far, with those from before a resume.
        fresh_tensors: The names of the weights for which the recipe's `init_from` had none that fit.
    """

    def __init__(self, recipe: Recipe, output_dir: Path, resume: bool, device: str, processes: Processes) -> None:
        if processes.count > 1 and not recipe.network:
            raise SettingError("Stable-Baselines3 trains in one process. Under torchrun, use a recipe with a `network`")
        self.recipe, self._folder, self._processes = recipe, output_dir, processes
        self.device = processes.join(resolve_device(device))
        earlier = self._earlier_run(resume) if processes.is_first else None
        self.history: list[Evaluation] = earlier.description["history"] if earlier else []
        self._done_before = self.history[-1] if self.history else {"steps": 0, "seconds": 0, "simulator_seconds": 0}

        self._split = recipe.training_split
        # Evaluating the checkpoint defaults to the environment's held-out split, unless there may be none.
        self._env_args = {key: value for key, value in recipe.env_args.items() if key not in NEVER_IN_CHECKPOINTS}
        if self._split == "train":
            self._env_args = {
                key: value for key, value in self._env_args.items() if key not in (*ONLY_FOR_TRAINING, "split")
            }
        own_split = "val" if "scene" in recipe.env_args or "dataset" in recipe.env_args else "val_seen"
        self.eval_split = recipe.eval_split or (own_split if self._split == "train" else self._split)
        own = recipe
        if recipe.env_args.get("gpu_id") is not None:
            gpu_id = processes.own_gpu_id(recipe.env_args["gpu_id"])
            own = dataclasses.replace(recipe, env_args=recipe.env_args | {"gpu_id": gpu_id})
        self.learner: Learner
        if recipe.network == "segmenter":
            self.learner = SegmenterLearner(own, self.device, processes)
        elif recipe.network:
            self.learner = SequenceLearner(own, self.device, processes)
        else:
            self.learner = StableBaselinesLearner(own, self.device, self._done_before["steps"])
        self._check_evaluation()
        if earlier and (changes := untrained_for(vars(earlier.protocol or self._protocol), vars(self._protocol))):
            raise SettingError(f"The run in {output_dir} cannot go on, since its task has changed. {changes[0]}")
        self.fresh_tensors: list[str] = []
        if recipe.init_from and not processes.from_first(bool(earlier)):
            start = starting_checkpoint(recipe.init_from)
            self.fresh_tensors = inherit_weights(self.learner.network, start, recipe, self.learner.dataset)
            if start.description["ids"].get("categories") == describe_ids(self.learner.dataset).get("categories"):
                self.learner.inherit_labels(start)
        self.learner.restore(earlier)
        self.learner.watch_for_divergence()

    def run(
        self, on_steps: OnSteps, on_evaluation: Callable[[Evaluation], None], callback: Callback | None = None
    ) -> None:
        """Train until the recipe's steps are done.

        `on_steps` is called after each update, and `on_evaluation` with each new entry of `history` once it is safely
        written. In the first process, `callback` gets the numbers of both.
        """
        recipe, learner, is_first = self.recipe, self.learner, self._processes.is_first
        if self.history and (self._folder / "candidate.zip").exists():
            self._publish()
        logger = configure(str(self._folder / "tensorboard"), ["tensorboard"]) if is_first else Logger(None, [])
        self._started, self._cpu_started = time.perf_counter(), time.process_time()
        reporter = Reporter(logger, learner.episodes, callback if is_first else None, learner.steps)

        def follow_curriculum() -> None:
            if recipe.curriculum:
                learner.envs.set_distance_range(recipe.distance_range_at(learner.steps))

        def on_update(steps: int) -> None:
            follow_curriculum()
            reporter.update(steps)
            on_steps(steps)

        follow_curriculum()
        try:
            while learner.steps < recipe.steps:
                end = min((learner.steps // recipe.eval_every + 1) * recipe.eval_every, recipe.steps)
                if learner.steps < recipe.imitation_steps:
                    learner.imitate(min(end, recipe.imitation_steps), on_update, logger)
                else:
                    learner.reinforce(end, on_update, logger)
                if is_first:
                    self._end_interval()
                    reporter.report(learner.steps, "eval", values_of(self.history[-1]))
                    on_evaluation(self.history[-1])
        except DivergenceError:
            kept = f" The checkpoints up to step {self.history[-1]['steps']:,} are kept." if self.history else ""
            raise DivergenceError(
                f"Training diverged at step {learner.steps:,}: the policy's numbers are no longer finite.{kept} "
                "Lower the recipe's learning_rate, and check that rewards and observations are of a moderate size."
            ) from None
        finally:
            logger.close()

    def _end_interval(self) -> None:
        """Writing `latest.zip` is what makes an interval count. A resumed run makes up for whatever came after."""
        candidate, learner = self._folder / "candidate.zip", self.learner
        for weights in learner.network.parameters():
            require_finite(weights)
        learner.save(candidate, self._description(), resumable=False)
        point = {"steps": learner.steps, **self._evaluate(candidate)}
        point["cpu_seconds"] = self._done_before.get("cpu_seconds", 0) + time.process_time() - self._cpu_started
        point["seconds"] = self._done_before["seconds"] + time.perf_counter() - self._started
        point["simulator_seconds"] = self._done_before["simulator_seconds"] + learner.simulator_seconds
        self.history.append(point)
        learner.save(self._folder / "latest.zip", self._description(), resumable=True)
        self._publish()

    def _publish(self) -> None:
        """Write the curve and the history, and make the last candidate `best.zip` if it has earned that."""
        candidate, best = self._folder / "candidate.zip", self._folder / "best.zip"
        point, best_by = self.history[-1], self.recipe.best_by
        names, split = list(shown_values(point, best_by)), str(self.eval_split or "the training episodes")
        draw_curve(self._folder / "curve.png", self.history, names, split, self.recipe.imitation_steps)
        with atomic_write(self._folder / "training.json") as file:
            file.write(to_json(self._description() | {"format_version": 1}, indent=1).encode())
        is_best = not best.exists() or all(merit(point, best_by) >= merit(old, best_by) for old in self.history)
        if is_best and Checkpoint(candidate).description["steps"] == point["steps"]:
            replace_file(candidate, best)
        candidate.unlink(missing_ok=True)

    def _evaluate(self, checkpoint: Path) -> Evaluation:
        return self.learner.evaluate(checkpoint, self.eval_split, self.recipe.eval_episodes, self.device)

    def _check_evaluation(self) -> None:
        """Fail now, and not after an interval of training."""
        try:
            env = make_unwrapped(self.recipe.env, **self._env_args | {"split": self.eval_split})
        except (SettingError, DataNotFoundError) as error:
            raise type(error)(f"{error}\nThat is the split to evaluate on, which --eval-split sets.") from error
        with env:
            self._protocol = env.protocol
            if self.recipe.best_by:
                env.reset(seed=0)
                check_choice("metric for best_by:", self.recipe.best_by.removeprefix("-"), [REWARD, *env.evaluate()])
            if self.recipe.imitation_steps:
                env.reset(seed=0)
                if env.observe_privileged()["goal"] is None:
                    raise SettingError(
                        "This task has no goal, so there is no oracle to imitate: pass --imitation-steps 0"
                    )

    def _description(self) -> dict[str, Any]:
        dataset = self.learner.dataset
        return {
            "env": self.recipe.env,
            "env_args": self._env_args,
            "protocol": describe_protocol(self._protocol),
            "wrappers": self.recipe.wrappers,
            "ids": describe_ids(dataset),
            "trained_on": {"dataset": dataset.name, "split": dataset.split},
            "steps": self.learner.steps,
            "recipe": dataclasses.asdict(self.recipe),
            "history": self.history,
        }

    def _earlier_run(self, resume: bool) -> Checkpoint | None:
        path = self._folder / "latest.zip"
        if not path.exists():
            if kept := [name for name in ("best.zip", "training.json", "curve.png") if (self._folder / name).exists()]:
                raise SettingError(
                    f"{self._folder} already holds a run's {kept[0]}, and no latest.zip to resume from. "
                    "Choose another output folder."
                )
            return None
        if not resume:
            raise SettingError(f"{self._folder} already holds a run. Pass --resume, or choose another output folder.")
        earlier = Checkpoint(path)
        then = dataclasses.asdict(recipe_of(earlier))
        for name, now in dataclasses.asdict(self.recipe).items():
            if name != "steps" and to_json(now) != to_json(then.get(name)):
                raise SettingError(
                    f"The run in {self._folder} has {name} {then.get(name)!r}, not {now!r}. Only steps may change. "
                    "Without --recipe, it goes on with its own."
                )
        return earlier


def resumed_recipe(output_dir: Path) -> Recipe | None:
    """Return the recipe of the run in `output_dir`, or None if it holds none."""
    path = output_dir / "latest.zip"
    return recipe_of(Checkpoint(path)) if path.exists() else None
