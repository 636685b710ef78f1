"""`habitat_sim.utils.profiling_utils`. habitat-baselines calls these to mark ranges for a GPU profiler.

There is no GPU work here to profile, so they do nothing, as Habitat's do unless `HABITAT_PROFILING` is set.
"""

import contextlib

__all__ = ["RangeContext", "configure", "on_start_step", "range_pop", "range_push"]


def configure(capture_start_step: int = -1, num_steps_to_capture: int = -1) -> None:
    """Accept the steps to capture."""


def on_start_step() -> None:
    """Accept the start of a training step."""


def range_push(msg: str) -> None:
    """Accept the start of a named range."""


def range_pop() -> None:
    """Accept the end of a range."""


class RangeContext(contextlib.nullcontext[None], contextlib.ContextDecorator):
    """Accepts a named range, as a decorator or in a `with` statement."""

    def __init__(self, msg: str) -> None:
        super().__init__()
