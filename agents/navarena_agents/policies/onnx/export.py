"""Exports a checkpoint. Nothing is written until the file has answered as the original does."""

import contextlib
import dataclasses
import json
import logging
import os
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import torch
from onnxscript import opset18 as operators

from navarena_agents.policies.checkpoint import Checkpoint, find_checkpoint
from navarena_agents.policies.loading import load_policy
from navarena_agents.policies.network_policy import NetworkPolicy
from navarena_agents.policies.onnx.graphs import Graph, PolicyGraph, SegmenterGraph
from navarena_agents.policies.policy import Batch
from navarena_agents.policies.published.agent import PublishedAgent
from navarena_gym.benchmark.agents.spec import merged_env_args
from navarena_gym.core.errors import NavArenaError, SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.settings import check_count, check_number
from navarena_gym.datasets.locating import PathArgument, user_path
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.making import make_unwrapped
from navarena_gym.storage.files import atomic_write

FORMAT_VERSION = 1
_MOST_TIES = 0.01  # The share of steps at which two actions may be so close that rounding decides.


class ExportError(NavArenaError, RuntimeError):
    """The network cannot be written as ONNX, or the file does not answer as the network does."""


class Exported(NamedTuple):
    """The file's `inputs` and `outputs` as examples, the `steps` of its check, and the largest `error` in those."""

    inputs: Batch
    outputs: Batch
    steps: int
    error: float


def export_onnx(
    ckpt: PathArgument,
    output: PathArgument,
    env: str | None = None,
    env_args: Mapping[str, Any] | None = None,
    episodes: int = 20,
    tolerance: float = 1e-4,
    trust_checkpoint: bool = False,
) -> Exported:
    """Write the checkpoint `ckpt` to `output`, if over so many `episodes` it is never off by more than `tolerance`."""
    check_count("episodes", episodes)
    check_number("tolerance", tolerance)
    path, output = find_checkpoint(os.fspath(ckpt)), user_path(output)
    if output.suffix.lower() != ".onnx" or output.is_dir():  # A slip must not overwrite the checkpoint.
        raise SettingError(f"The output must be a file whose name ends in .onnx, not {output}")
    if PublishedAgent.recognises_checkpoint(str(path)) or "network" not in (checkpoint := Checkpoint(path)).description:
        raise SettingError(
            f"Only a checkpoint whose recipe has a `network`, such as pointnav-gru, can be exported, and {ckpt} is "
            "not one. navarena_agents.load_policy runs it in Python."
        )
    graph: Graph
    if checkpoint.description["network"]["name"] == "segmenter":
        env, arguments = env or checkpoint.description["env"], merged_env_args(checkpoint.env_args, env_args or {})
        made = make_unwrapped(env, **arguments)
        graph = SegmenterGraph(checkpoint, made)
    else:
        policy = load_policy(path, env, env_args, trust_checkpoint=trust_checkpoint, device="cpu")
        assert isinstance(policy, NetworkPolicy)
        env, arguments, graph = policy.env_id, policy.env_args, PolicyGraph(policy)
        made = make_unwrapped(env, **arguments)
    with made:
        content = _converted(graph, _facts(env, arguments, made) | graph.facts)
        exported = _compared(graph, content, made, episodes, tolerance)
    output.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(output) as file:
        file.write(content)
    return exported


def _facts(env_id: str, arguments: dict[str, Any], env: NavEnv) -> dict[str, Any]:
    settings, dataset = dataclasses.asdict(env.protocol), env.episodes.info
    del settings["name"]
    if isinstance(arguments.get("protocol"), Protocol):
        arguments = settings | {name: value for name, value in arguments.items() if name != "protocol"}
    facts = {"format_version": FORMAT_VERSION, "env_id": env_id, "env_args": arguments, "settings": settings}
    return facts | {"vocabulary": dataset.vocabulary, "categories": dataset.categories and dict(dataset.categories)}


def _converted(graph: Graph, facts: dict[str, Any]) -> bytes:
    inputs = graph.blank_inputs()
    try:
        with _quietly(), torch.no_grad():
            program = torch.onnx.export(
                graph.eval(),
                tuple(map(torch.as_tensor, inputs.values())),
                input_names=list(inputs),
                output_names=graph.outputs,
                opset_version=operators.version,
                custom_translation_table={torch.ops.aten.hypot.default: _hypot},
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ExportError(
            f"PyTorch cannot export this network: {cause}\nFor one step of one environment, its forward must use only "
            "tensors, and no value may decide a branch or a shape."
        ) from error
    assert program
    program.model.metadata_props["navarena"] = json.dumps(facts, default=str)
    for node in program.model.graph.all_nodes():  # Each has a traceback, with the paths of this machine.
        node.metadata_props.clear()
    return program.model_proto.SerializeToString()


def _hypot(first: Any, second: Any) -> Any:
    return operators.Sqrt(first * first + second * second)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own internals, and the comparison afterwards is what counts."""
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(level)


def _compared(graph: Graph, content: bytes, env: NavEnv, episodes: int, tolerance: float) -> Exported:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Its idle threads would spin while PyTorch and the simulator work.
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])

    def run_file(inputs: Batch) -> Batch:
        return dict(zip(graph.outputs, session.run(None, inputs)))

    steps, ties, largest = 0, 0, 0.0
    for number in range(episodes):
        env.reset(seed=number, options={"episode_index": number * len(env.episodes) // episodes})
        for original, answers in graph.play(env, run_file):
            ours, theirs = original[graph.compared], answers[graph.compared]
            error = float(np.abs(np.subtract(ours, theirs, out=np.zeros_like(ours), where=ours != theirs)).max())
            if not error <= tolerance:
                raise ExportError(
                    f"The file's {graph.compared} are off by {error:.2g} in episode {env.episode.episode_id}, which is "
                    f"more than --tolerance {tolerance:g}, so it was not written. Unless that is only rounding, the "
                    "network remembers something outside its state, or draws random numbers."
                )
            ties += "action" in original and not np.allclose(original["action"], answers["action"], 0, tolerance)
            steps, largest = steps + 1, max(largest, error)
    if ties > _MOST_TIES * steps:
        raise ExportError(f"The file chooses another action at {ties} of {steps} steps, so it was not written")
    return Exported(graph.blank_inputs(), answers, steps, largest)
