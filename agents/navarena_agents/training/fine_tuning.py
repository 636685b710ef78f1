"""Starts a run from a checkpoint: its recipe, made gentler, and all of its weights that still mean the same."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from navarena_agents.networks.network import Network
from navarena_agents.policies.checkpoint import Checkpoint, describe_ids, find_checkpoint
from navarena_agents.policies.loading import load_policy
from navarena_agents.policies.network_policy import require_imported
from navarena_agents.policies.published.agent import PublishedAgent
from navarena_agents.training.recipe import ONLY_FOR_TRAINING, PpoSettings, Recipe, recipe_of
from navarena_gym.benchmark.agents.spec import merged_env_args
from navarena_gym.core.errors import NavArenaError, SettingError
from navarena_gym.datasets.dataset import DatasetInfo
from navarena_gym.envs.making import make_unwrapped

# Of the first run's. Its own rate had fallen to nothing, and going back to the peak would undo the end of it.
_SHARE_OF_STEPS, _SHARE_OF_RATE = 0.2, 0.3


def starting_checkpoint(name: str) -> Checkpoint:
    """Return the checkpoint that a recipe's `init_from` names, if `navarena train` wrote it."""
    path = find_checkpoint(name)
    if PublishedAgent.recognises_checkpoint(str(path)) or "recipe" not in (checkpoint := Checkpoint(path)).description:
        raise SettingError(f"{path} cannot be fine-tuned here: --init-from takes a checkpoint of `navarena train`")
    return checkpoint


def fine_tuning_recipe(name: str, env_args: Mapping[str, Any], steps: int | None) -> Recipe:
    """Return a recipe that goes on as the training of the checkpoint `name` ended, under the user's `env_args`."""
    checkpoint = starting_checkpoint(name)
    recipe = recipe_of(checkpoint)
    require_imported(
        checkpoint.path, recipe.network or "", recipe.network_args, "pass --import with its file or module"
    )
    kept = {key: value for key, value in recipe.env_args.items() if key in (*ONLY_FOR_TRAINING, "randomize")}
    if "randomize" in kept:  # A setting that the user now fixes is no longer drawn.
        kept["randomize"] = {name: ends for name, ends in dict(kept["randomize"] or ()).items() if name not in env_args}
    own = checkpoint.env_args | kept
    own = merged_env_args(own, env_args)
    share_of_steps, share_of_rate = (1, 1) if recipe.init_from else (_SHARE_OF_STEPS, _SHARE_OF_RATE)
    steps = steps or max(round(share_of_steps * recipe.steps), 1)
    only_imitated = recipe.imitation_steps >= recipe.steps
    changes: dict[str, Any] = {"imitation_steps": max(recipe.imitation_steps, steps) * only_imitated}
    if recipe.network == "segmenter":
        changes["segmenter"] = _slowed(recipe.segmenter, share_of_rate)
    else:
        changes["ppo"] = recipe.ppo | {
            "learning_rate": share_of_rate * recipe.ppo.get("learning_rate", PpoSettings.learning_rate)
        }
        if recipe.network:
            changes["dagger"] = _slowed(recipe.dagger, share_of_rate, teacher_forcing_steps=0)
    if env_args.keys() & {"scene", "dataset", "dataset_path"}:
        changes["eval_split"] = None
    return dataclasses.replace(recipe, init_from=name, curriculum=None, env_args=own, steps=steps, **changes)


def _slowed(settings: Any, share: float, **changes: Any) -> Any:
    return dataclasses.replace(settings, learning_rate=share * settings.learning_rate, **changes)


def inherit_weights(network: nn.Module, checkpoint: Checkpoint, recipe: Recipe, dataset: DatasetInfo) -> list[str]:
    """Give `network` the weights of `checkpoint` that fit it, and return the names of those that start afresh.

    Raises:
        SettingError: The checkpoint holds another kind of network, or one of another size.
    """
    trained = recipe_of(checkpoint)
    advice = "Leave out --recipe to fine-tune it as it is."
    if (was := _kind(trained)) != (now := _kind(recipe)):
        raise SettingError(f"{checkpoint.path} holds {was}, and this run would train {now}. {advice}")
    stored = checkpoint.tensors("segmenter" if trained.network == "segmenter" else "policy")
    own = network.saved_tensors() if isinstance(network, Network) else network.state_dict()
    fitting = {name: stored[name] for name in own if name in stored and stored[name].shape == own[name].shape}
    if 2 * len(fitting) < len(stored):
        before, after = (one.network_args if one.network else {"width": one.width} for one in (trained, recipe))
        raise SettingError(
            f"Only {len(fitting)} of the {len(stored)} tensors of {checkpoint.path} fit this run's network. "
            f"It had {before} in {trained.env}, and this has {after} in {recipe.env}. {advice}"
        )
    rearranged = _rearranged_inputs(network, stored, checkpoint) if isinstance(network, Network) else {}
    for name, table in (rearranged | _renumbered_tables(network, stored, checkpoint, dataset)).items():
        fitting.pop(name, None)
        if table is not None:
            fitting[name] = table
    network.load_state_dict(fitting, strict=False)
    return [name for name in own if name not in fitting]


def _kind(recipe: Recipe) -> str:
    if recipe.network:  # A user's file may have moved.
        return f"the network {recipe.network.rpartition(':')[2]}"
    return "a policy of Stable-Baselines3" + " with an LSTM" * recipe.recurrent


def _rearranged_inputs(
    network: Network, stored: Mapping[str, Tensor], checkpoint: Checkpoint
) -> dict[str, Tensor | None]:
    """Each weight that takes in observations, or None if all of them are new. A new one's zeros change no action."""
    try:
        original: Any = network.named_columns() and load_policy(checkpoint.path, device="cpu")
    except NavArenaError:  # Its task or its dataset is not at hand, so shapes alone must do.
        return {}
    matrices: dict[str, Tensor | None] = {}
    for name, columns in network.named_columns().items():
        runs = original.network.named_columns().get(name, []), columns
        old, new = ([(*run, nth) for run in layout for nth in range(run[1])] for layout in runs)
        shared, matrix = list(set(old) & set(new)), torch.zeros(network.get_parameter(name).shape)
        matrices[name] = None
        if shared and len(stored[name]) == len(matrix):
            matrix[:, list(map(new.index, shared))] = stored[name][:, list(map(old.index, shared))]
            matrices[name] = matrix
    return matrices


def _renumbered_tables(
    network: nn.Module, stored: Mapping[str, Tensor], checkpoint: Checkpoint, dataset: DatasetInfo
) -> dict[str, Tensor | None]:
    """Where words or categories have other ids now, each embedding with the rows of the known ones moved to those.

    It is None if the checkpoint's own dataset, which alone has their names, is not at hand.
    """
    then, now = checkpoint.description["ids"], describe_ids(dataset)
    tables: dict[str, Tensor | None] = {}
    for kind in (kind for kind in now if then.get(kind) != now[kind]):
        old_ids, ids = _ids_of(_dataset_of(checkpoint), kind), _ids_of(dataset, kind)
        for prefix, module in network.named_modules():
            name = f"{prefix}.weight"
            is_table = isinstance(module, nn.Embedding) and module.num_embeddings == max(ids.values()) + 1
            if is_table and name in stored and stored[name].shape[1] == module.embedding_dim:
                tables[name] = None
                if shared := [key for key in ids if key in old_ids]:
                    tables[name] = table = module.weight.detach().cpu().clone()
                    table[[ids[key] for key in shared]] = stored[name][[old_ids[key] for key in shared]]
    return tables


def _dataset_of(checkpoint: Checkpoint) -> DatasetInfo | None:
    try:
        with make_unwrapped(checkpoint.description["env"], **checkpoint.env_args | {"sensors": []}) as env:
            dataset = env.episodes.info
    except NavArenaError:
        return None
    return dataset if describe_ids(dataset) == checkpoint.description["ids"] else None


def _ids_of(dataset: DatasetInfo | None, kind: str) -> Mapping[str, int]:
    names = getattr(dataset, kind, None) or {}
    return names if isinstance(names, Mapping) else {word: number for number, word in enumerate(names)}
