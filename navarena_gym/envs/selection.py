"""The options by which `reset` chooses an episode."""

from collections.abc import Mapping
from typing import Any

from navarena_gym.core.errors import SettingError, UnknownEpisodeError
from navarena_gym.core.settings import check_choice, check_count
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import Episode

_CHOOSERS = ("episode_id", "episode_index", "episode")


def chosen_episode(dataset: Dataset, options: Mapping[str, Any]) -> Episode | None:
    """The episode that `options` asks for; None if it leaves the choice to the shuffle."""
    for name in options:
        check_choice("reset option", name, (*_CHOOSERS, "scene_id", "split"))
    given = [name for name in _CHOOSERS if options.get(name) is not None]
    if len(given) > 1:
        raise SettingError(f"Pass only one of the reset options {' and '.join(given)}")
    if given == ["episode_id"]:
        return dataset.find(options["episode_id"], options.get("scene_id"))
    if options.get("scene_id") is not None:
        raise SettingError(
            "The reset option scene_id goes with episode_id. To stay in one scene, pass `scenes` to make"
        )
    if given == ["episode_index"]:
        check_count("episode_index", options["episode_index"], least=0)
        try:
            return dataset[options["episode_index"]]
        except IndexError as error:
            raise UnknownEpisodeError(str(error)) from None
    if given and not isinstance(options["episode"], Episode):
        raise SettingError(f"The reset option episode takes an item of `episodes`, not {options['episode']!r:.80}")
    return options.get("episode")
