"""Every task, by the name in its id."""

from navarena_gym.tasks.objectnav import OBJECTNAV
from navarena_gym.tasks.pointnav import POINTNAV
from navarena_gym.tasks.r2r_ce import R2R_CE

TASKS = {task.name: task for task in (R2R_CE, POINTNAV, OBJECTNAV)}
