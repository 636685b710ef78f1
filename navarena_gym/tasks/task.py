"""The class that every task extends."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.protocols import Action, DiscreteAction, Protocol
from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.episode import Episode, as_goals
from navarena_gym.datasets.releases import DatasetFamily
from navarena_gym.metrics.trajectory import Trajectory
from navarena_gym.sampling.oracle import ShortestPathOracle
from navarena_gym.sampling.route_oracle import RouteOracle
from navarena_gym.sampling.site import Site
from navarena_gym.tasks.agents import Step
from navarena_gym.tasks.context import Component
from navarena_gym.tasks.goal_description import GoalDescription, describe_goal
from navarena_gym.tasks.sensors.odometry import ODOMETRY, PointGoalWithGpsCompass
from navarena_gym.tasks.sensors.sensor import Sensor
from navarena_gym.tasks.splits import BuiltInSplits


class Outcome(NamedTuple):
    """A task's verdict on a step. Each field has a row for each environment, or is one value for all.

    Rows of environments that are not `active` are ignored.

    Attributes:
        reward: The reward for the step, which must be finite.
        terminated: Whether the episode is over. The environment itself truncates it when the budget is spent.
        success: Whether the episode counts as a success if it ends now.
    """

    reward: ArrayLike
    terminated: ArrayLike
    success: ArrayLike = False


class Task(Component):
    """The rules of a task: its observations, reward, end, metrics, protocols and episodes.

    Subclass it, override what differs, and give the class an id with `register_task`. On its own it has no goal and no
    reward, and an episode ends when the agent stops. `GoalTask` adds Habitat's rules for reaching a goal.

    One instance runs a whole batch of environments, each in a numbered slot, so its state is arrays with `num_envs`
    rows. Make them in the constructor, after passing its `context` on to this one.

    Attributes:
        name: What messages and results call the task. It is the class's name unless the class sets it.
        protocols: The named settings that `protocol=` chooses from. The first is the default.
        sensors: The classes that give its observations, other than the cameras'.
        family: Where published episodes lie in a data folder. Its name also seeds the sampled episodes, so a subclass
            of a built-in task has the same ones.
        splits: The splits that it has in generated houses.

    Examples:
        >>> class KeepMoving(Task):
        ...     def step(self, step):
        ...         moved = np.linalg.norm(step.position - step.previous_position, axis=1)
        ...         return Outcome(reward=moved, terminated=step.stopped)
    """

    name: ClassVar[str] = "Task"
    protocols: ClassVar[Sequence[Protocol]] = (Protocol(),)
    sensors: ClassVar[Sequence[type[Sensor]]] = ()
    family: ClassVar[DatasetFamily] = DatasetFamily("")
    splits: ClassVar[BuiltInSplits] = BuiltInSplits()

    def __init_subclass__(cls, abstract: bool = False) -> None:
        cls.name = vars(cls).get("name", cls.__name__)
        if not (abstract or cls.family.name):
            cls.family = cls.family.named(cls.name)

    @classmethod
    def sample_episode(cls, site: Site, rng: PortableRandom) -> Mapping[str, Any]:
        """Draw an episode, for the built-in splits or for a user's own scene. By default it is a start and no more.

        Args:
            site: The scene, with its `navmesh` and `random_points(count, rng)` on its main floor.
            rng: Gives the same numbers for the same episode on every machine.

        Returns:
            Fields of an `Episode`. `start_position` is required. `start_rotation` is random if it is left out. Others
            are `goals`, `instruction`, `max_steps`, and `details` for anything of the task's own.
        """
        return {"start_position": site.random_points(1, rng)[0]}

    @classmethod
    def sensors_under(cls, protocol: Protocol) -> list[type[Sensor]]:
        """Return `sensors`, with odometry added or taken away if `protocol` sets `gps_compass`."""
        if protocol.gps_compass is None:
            return list(cls.sensors)
        return [*(sensor for sensor in cls.sensors if sensor not in ODOMETRY), *ODOMETRY * protocol.gps_compass]

    def reset(self, slot: int, episode: Episode) -> None:
        """Take in the `episode` that is beginning in `slot`.

        The agent stands at its start, and its distance is to the nearest of its `goals`.
        """

    def step(self, step: Step) -> Outcome:
        """Judge one primitive step of the whole batch. An action that walks far calls this several times.

        Args:
            step: What the agents did and where they are now. Change the task's state only where it is `active`.

        Returns:
            The reward, and whether each episode has ended and succeeded.
        """
        return Outcome(reward=0.0, terminated=step.stopped)

    def metrics(self, slot: int, trajectory: Trajectory) -> Mapping[str, float]:
        """Score the `trajectory` of the episode in `slot`, at its end or so far.

        Return finite numbers, under the same names for every episode, since results report their means. By default
        they are `path_length` and `steps_taken`.
        """
        return {"path_length": trajectory.path_length, "steps_taken": len(trajectory.actions)}

    def details(self, slot: int, trajectory: Trajectory) -> Mapping[str, Any]:
        """Say more about the `trajectory` in `slot` than its metrics do, in plain values, lists and dictionaries.

        The result is `info["details"]` at the end, and goes in the record.
        """
        return {}

    def describe_goals(self, slot: int) -> list[GoalDescription]:
        """Return the goals that the agent of `slot` has been given so far, the present one last.

        Language models and people are told this, on either track, so give only what an agent may know. By default it is
        the episode's `instruction` or `object_category`, with the point or the picture if a sensor gives one.
        """
        episode, readings = self._context.episodes[slot], {}
        for sensor in self._context.sensors:
            if isinstance(sensor, PointGoalWithGpsCompass):
                readings[sensor.key] = sensor.from_start(slot)
            elif sensor.key == "imagegoal":
                readings[sensor.key] = np.array(sensor.observe()[slot])
        return [describe_goal(episode.instruction, episode.object_category, readings)]

    def oracle_action(self, slot: int) -> DiscreteAction:
        """Return what an expert would do next, from wherever the agent of `slot` has got to.

        The `Oracle` agent and the environment's `oracle_action` and `observe_privileged` ask this. By default it takes
        the shortest way to the present goals and stops there. It must leave the episode as it was.
        """
        return self._context.ask_oracle(slot, ShortestPathOracle)

    def reference_path_action(self, slot: int) -> Action:
        """Return the next action along the episode's `reference_path`. Return it from `oracle_action` to teach routes.

        If the agent of `slot` has strayed, it is led back to the route, and to the far end of any detour that it has
        left out. With no reference path, or after `set_goals` has set other goals, this takes the shortest way.
        """
        return self._context.ask_oracle(slot, RouteOracle)

    def set_goals(self, slot: int, goals: ArrayLike) -> None:
        """Change what an agent is heading for. `distance`, the point goal sensor and the oracle follow at once.

        Args:
            slot: The agent's environment.
            goals: One point, or (G, 3) points of which any will do.
        """
        points: np.ndarray = as_goals(goals).copy()  # The task may go on to change its own array.
        self._context.simulator.set_goals(slot, points)
        self._context.note_goals(slot, points)
