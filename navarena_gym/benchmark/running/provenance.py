"""The `run` of `results.json`: everything that could make two scores differ."""

import dataclasses
import hashlib
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import navarena_gym
from navarena_gym.benchmark.results.hashes import checkpoint_digest, code_digest
from navarena_gym.benchmark.results.settings import describe_setting, hidden_digests, qualified_name
from navarena_gym.benchmark.running.run import Run
from navarena_gym.core.registry import import_users_code, split_reference
from navarena_gym.datasets.locating import user_path
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.episode_source import PATH_ARGUMENTS
from navarena_gym.storage.files import file_digest


def describe_run(run: Run) -> dict[str, Any]:
    """Return the description of `run` as plain values, with its secrets still in it."""
    settings, loaded, chosen, split = run.settings, run.loaded, run.episodes, run.env.episodes
    env_args = loaded.env_args | {
        name: _absolute(os.path.expandvars(path) if name == "camera_config" else path)
        for name in PATH_ARGUMENTS
        if (path := loaded.env_args.get(name))
    }
    checkpoint = loaded.needs.ckpt_file or (settings.ckpt_path and Path(settings.ckpt_path).expanduser())
    sensors = [one for one in run.env_arguments.get("sensors") or () if isinstance(one, type) or ":" in one]
    extensions = [
        *map(import_users_code, settings.imports),
        type(run.env.task),
        *(one if isinstance(one, type) else import_users_code(split_reference(one)[0]) for one in sensors),
    ]
    given = {"agent": loaded.source, "extra_metrics": [one for one in settings.metrics if callable(one)]}
    given |= {f"env_args.{name}": value for name, value in env_args.items()}
    given |= {f"agent_args.{name}": value for name, value in settings.agent_args.items()}
    description = {
        **_describe_environment(run.env),
        "env_args": env_args,
        "agent": qualified_name(settings.agent_class),
        "agent_args": settings.agent_args,
        "agent_details": loaded.needs.details or None,
        "agent_sha256": code_digest([loaded.source]),
        "imports": settings.imports,
        "extensions_sha256": code_digest(extensions),
        "hidden_sha256": hidden_digests(given),
        "ckpt_path": settings.ckpt_path,
        "ckpt_sha256": checkpoint_digest(Path(checkpoint), loaded.needs.extra_files) if checkpoint else None,
        "method": loaded.needs.method,
        "track": loaded.track,
        "seed": settings.seed,
        "packs": settings.packs,
        "extra_metrics": list(map(qualified_name, settings.metrics)),
        "warnings": run.warnings,
        "episode_ids": [episode.episode_id for episode in chosen.named] or None,
        "first_episode": settings.first_episode,
        "sample": settings.sample,
        "split_episodes": None if split.endless else len(split),
        "run_episodes": chosen.total,
        "partial": chosen.total < len(split) or env_args.get("scenes") is not None,
        "shard": chosen.shard,
        "shard_as_given": settings.shard,
    }
    return describe_setting(description)


def _absolute(path: Any) -> Any:
    return list(map(_absolute, path)) if isinstance(path, list | tuple) else str(user_path(path))


def _describe_environment(env: NavEnv) -> dict[str, Any]:
    info = env.episodes.info
    digests = "".join(map(file_digest, info.files))
    return {
        "env": env.spec.id if env.spec else None,
        "dataset": info.name,
        "split": info.split,
        "release": info.release,
        "generated": info.generated,
        "dataset_files": [str(path) for path in info.files],
        "dataset_sha256": hashlib.sha256(digests.encode()).hexdigest() if digests else None,
        "protocol": env.protocol.name,
        "settings": {name: value for name, value in dataclasses.asdict(env.protocol).items() if name != "name"},
        "protocol_overrides": env.protocol_overrides,
        "observations": sorted(env.observation_space.spaces),
        **env.backend,
        "versions": {
            "navarena_gym": navarena_gym.__version__,
            "python": platform.python_version(),
            **{package: version(package) for package in ("gymnasium", "numpy", "numba")},
        },
    }
