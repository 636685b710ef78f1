"""The environment's share of the `run` in `results.json`: everything that could make two scores differ."""

import dataclasses
import hashlib
import platform
from importlib.metadata import version
from typing import Any

import navarena_gym
from navarena_gym.envs.env import NavEnv
from navarena_gym.storage.files import file_digest


def describe_environment(env: NavEnv) -> dict[str, Any]:
    """Return the id, episodes, protocol and backend of `env`, and the versions of the software."""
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
