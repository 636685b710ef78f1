"""Four tasks under NavArena's protocol: a wide robot on one floor, continuous actions, and success on arrival."""

from dataclasses import replace

from navarena_gym.core.protocols import NAVARENA_ROBOT, Protocol
from navarena_gym.tasks.imagenav import IMAGENAV
from navarena_gym.tasks.objectnav import OBJECTNAV
from navarena_gym.tasks.pointnav import POINTNAV
from navarena_gym.tasks.vln import VLN

OFFICIAL = Protocol(
    body_height=NAVARENA_ROBOT.height,
    body_radius=NAVARENA_ROBOT.radius,
    actions="relative",
    turn_angle=10.0,
    allow_sliding=False,
    rgb_size=(480, 640),
    depth_size=(480, 640),
    camera_height=0.8,
    normalize_depth=False,
    instruction_length=1024,  # Bytes, of which a Chinese character takes three.
    success_distance=0.5,
    success_on_arrival=True,
)
_PROTOCOLS = (OFFICIAL, replace(OFFICIAL, name="explicit_stop", success_on_arrival=False))

SPLAT_TASKS = tuple(
    replace(task, family=replace(task.family, name=f"{task.name}-Splat"), named_protocols=_PROTOCOLS)
    for task in (POINTNAV, OBJECTNAV, IMAGENAV, VLN)
)
