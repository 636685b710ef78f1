"""ImageNav: go to where a picture was taken. InstanceImageNav: go to the object that it shows."""

import math

import numpy as np
from gymnasium.spaces import Box
from PIL import Image

from navarena_gym.core.protocols import LARGEST_PICTURE_SIDE, Protocol
from navarena_gym.core.seeds import stable_seed
from navarena_gym.datasets import releases
from navarena_gym.datasets.episode import Episode, GoalView
from navarena_gym.rendering.camera import Camera
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.tasks.odometry import Odometry
from navarena_gym.tasks.task import FixedGoalSensor, SensorContext, Task

# Both follow the benchmark configurations of habitat-lab 0.3.3.
OFFICIAL = Protocol(turn_angle=10.0, rgb_size=(256, 256), success_distance=0.2, max_steps=1000)
INSTANCE_OFFICIAL = Protocol(
    body_height=1.41,
    body_radius=0.17,
    turn_angle=30.0,
    tilt_angle=15.0,
    allow_sliding=False,
    rgb_size=(640, 360),
    depth_size=(640, 360),
    goal_size=(512, 512),
    hfov=42.0,
    depth_hfov=58.0,
    camera_height=1.31,
    depth_range=(0.5, 5.0),
    success_distance=0.2,
    max_steps=1000,
)


class ImageGoal(FixedGoalSensor):
    draws = True

    def __init__(self, context: SensorContext) -> None:
        self._size = context.protocol.goal_size or context.protocol.rgb_size
        super().__init__(context, "imagegoal", Box(0, 255, (*self._size, 3), np.uint8))

    def value(self, slot: int, episode: Episode) -> np.ndarray:
        if episode.goal_picture and episode.goal_picture.is_file():
            with (
                while_reading(episode.goal_picture),
                Image.open(episode.goal_picture, formats=["JPEG", "PNG"]) as image,
            ):
                if max(image.size) > LARGEST_PICTURE_SIDE:
                    raise ValueError(f"a goal picture may be {LARGEST_PICTURE_SIDE:,} pixels a side")
                return np.asarray(image.convert("RGB").resize(self._size[::-1], Image.Resampling.BILINEAR))
        view = goal_view(episode, self.context.protocol)
        eyes, camera = np.array([[*view.position, view.yaw, view.tilt]]), Camera(*self._size, view.hfov, rgb=True)
        pictures = self.context.simulator.draw(np.array([slot]), eyes, [camera])[0].rgb
        assert pictures is not None
        return pictures[0]


class ImageGoalFieldOfView(FixedGoalSensor):
    """In degrees. Each picture of an object was taken with a lens of its own."""

    def __init__(self, context: SensorContext) -> None:
        super().__init__(context, "imagegoal_hfov", Box(0, 180, (1,)))

    def value(self, slot: int, episode: Episode) -> np.ndarray:
        return np.array([goal_view(episode, self.context.protocol).hfov])


def goal_view(episode: Episode, protocol: Protocol) -> GoalView:
    """The episode's own, or else the agent's camera at the goal, facing its way or one that its key decides."""
    if episode.goal_view:
        return episode.goal_view
    x, y, z = episode.first_goal.tolist()
    yaw = math.tau * stable_seed("imagegoal", *episode.key) / 2**63 if episode.goal_yaw is None else episode.goal_yaw
    return GoalView((x, y + protocol.camera_height, z), yaw, 0.0, protocol.hfov)


IMAGENAV = Task(releases.IMAGENAV, (OFFICIAL,), (ImageGoal, Odometry), needs="goals")
INSTANCE_IMAGENAV = Task(
    releases.INSTANCE_IMAGENAV, (INSTANCE_OFFICIAL,), (ImageGoal, ImageGoalFieldOfView, Odometry), needs="goal_view"
)
