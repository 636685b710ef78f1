"""Habitat's errors, and the stand-ins for the parts of Habitat that the drop-in does not have."""

from typing import Any, NoReturn

from navarena_gym.core.errors import NavArenaError


class GreedyFollowerError(RuntimeError):
    """The greedy follower found no way to the goal."""


class InvalidAttachedObject(RuntimeError):
    """An agent or a sensor is used after it was closed."""


class UnsupportedError(NavArenaError, NotImplementedError):
    """The code uses a part of habitat-sim that the drop-in does not have."""


def assert_obj_valid(attached: Any) -> None:
    """Raise `InvalidAttachedObject` if an agent's body or a sensor has lost its scene node."""
    if attached is None or attached.object is None:
        raise InvalidAttachedObject("This agent or sensor was closed, and is no longer attached to a scene node")


def refuse(name: str, feature: str) -> NoReturn:
    """Raise `UnsupportedError`, naming the `feature` of Habitat, such as "physics", that is missing."""
    raise UnsupportedError(
        f"{name} needs {feature}, which NavArena Gym's habitat_sim does not have. "
        "It covers navigation in static scenes; for the rest, use the real habitat-sim."
    )


class _StandIn(type):
    """The type of the classes that `stand_in` makes."""

    feature: str

    def __getattr__(cls, name: str) -> type:
        # Members such as `JointType.Revolute` appear as default arguments, and so are looked up on import.
        if name.startswith("_"):
            raise AttributeError(name)
        member = stand_in(f"{cls.__qualname__}.{name}", cls.feature)
        setattr(cls, name, member)
        return member

    def __call__(cls, *arguments: Any, **keywords: Any) -> NoReturn:
        refuse(cls.__qualname__, cls.feature)


def stand_in(name: str, feature: str) -> Any:
    """Return a class that can be imported, subclassed and named in annotations, but raises when it is called."""
    return _StandIn(name.rpartition(".")[2], (), {"__qualname__": name, "feature": feature})
