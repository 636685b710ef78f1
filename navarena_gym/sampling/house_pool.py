"""Which houses belong to which split."""

from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.scenes.houses.model import HouseSeeds

DATASET_NAME = "generated houses v1"
# Plan seeds below this are for training. Each split of unseen houses has a block of seeds above it.
TRAINING_HOUSES = 1_000_000_000
# Training keeps coming back to the first few houses, so that "seen" houses really have been.
FAMILIAR_HOUSES = 25
TRAINING_EPISODES_A_HOUSE = 128
_UNSEEN_BLOCKS = {"val_unseen": 1, "dev": 2, "test": 3}


def training_house(number: int) -> HouseScene:
    """Return the house of training that has the index `number`."""
    return HouseScene(HouseSeeds(number, 0, 0))


def unseen_house(split: str, number: int) -> HouseScene:
    """Return the house with the index `number` of `split`, which is `val_unseen`, `dev` or `test`."""
    return HouseScene(HouseSeeds(_UNSEEN_BLOCKS[split] * TRAINING_HOUSES + number, 0, 0))
