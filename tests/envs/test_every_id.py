import warnings

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from navarena_gym.envs.making import environment_ids


@pytest.mark.parametrize("env_id", environment_ids())
def test_gymnasiums_checker_has_nothing_to_say(env_id, data_root):
    path = data_root / "datasets/R2R_VLNCE_v1-3_preprocessed/val_unseen/val_unseen.json.gz"
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(env_id, dataset_path=path).unwrapped)
