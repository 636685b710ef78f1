"""What is exported of a policy and of a segmenter, and the steps on which each is compared with its original."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from navarena_agents.depth import DepthCamera, points_in
from navarena_agents.networks.segmenter import Segmenter
from navarena_agents.policies.checkpoint import Checkpoint
from navarena_agents.policies.network_policy import NetworkPolicy, one_step
from navarena_agents.policies.policy import Batch
from navarena_gym.envs.env import NavEnv

RunFile = Callable[[Batch], Batch]


class Graph(nn.Module, ABC):
    """A module whose `forward` takes the tensors of `blank_inputs` in their order, and gives those of `outputs`.

    Attributes:
        compared: The output that must be within the tolerance.
        facts: What a program needs to know to use the outputs.
    """

    outputs: tuple[str, ...]
    compared: str
    facts: dict[str, Any]

    @abstractmethod
    def blank_inputs(self) -> Batch:
        """Return an example of each input."""

    @abstractmethod
    def play(self, env: NavEnv, run_file: RunFile) -> Iterator[tuple[Batch, Batch]]:
        """Play the episode that `env` has begun. Yield some outputs of the original at each step, and the file's."""


class PolicyGraph(Graph):
    """One step of a policy in one environment."""

    outputs, compared = ("action", "logits", "next_memory"), "logits"

    def __init__(self, policy: NetworkPolicy) -> None:
        super().__init__()
        self._policy, self.network, self.facts = policy, policy.network, {"deterministic": policy.deterministic}

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        *observations, previous_action, start, memory = inputs
        # A robot that begins anew need not clear anything.
        previous_action, memory = (torch.where(start, torch.zeros_like(old), old) for old in (previous_action, memory))
        named = dict(zip(self._policy.observation_space, observations))
        output = one_step(self.network, named, previous_action, start, memory)
        return self.network.best_actions(output), output.logits[0], output.state.clone()

    def blank_inputs(self) -> Batch:
        inputs = {key: np.zeros((1, *box.shape), box.dtype) for key, box in self._policy.observation_space.items()}
        memory = np.zeros((1, self.network.state_size), np.float32)
        return inputs | {"previous_action": self.network.actions.blank(1), "start": np.ones(1, bool), "memory": memory}

    def play(self, env: NavEnv, run_file: RunFile) -> Iterator[tuple[Batch, Batch]]:
        """The original acts, as in `eval`. The file keeps a memory of its own, so that errors can add up."""
        inputs, seen, ended = self.blank_inputs(), [], False
        self._policy.reset()
        with self.network.register_forward_hook(lambda network, sequences, output: seen.append(output)):
            while not ended:
                observation = env.observe()
                answers = run_file(inputs | {key: observation[key][None] for key in self._policy.observation_space})
                action, output = self._policy.act(observation), seen.pop()
                original = {"action": self.network.best_actions(output), "logits": output.logits[0]}
                yield {name: tensor[:1].numpy() for name, tensor in original.items()}, answers
                inputs["previous_action"][0], inputs["start"][0] = action, False
                inputs["memory"], ended = answers["next_memory"], any(env.advance(action)[1:3])


class SegmenterGraph(Graph):
    """The segmenter of a `checkpoint`, which works out each pixel's height for the camera of `env`."""

    outputs, compared = ("probabilities",), "probabilities"

    def __init__(self, checkpoint: Checkpoint, env: NavEnv) -> None:
        super().__init__()
        stored = checkpoint.description["network"]
        self.network = Segmenter(stored["outputs"], **stored["arguments"])
        self.network.load_state_dict(checkpoint.tensors("segmenter"))
        self.network.freeze()
        self._camera, self._boxes = DepthCamera.of(env.protocol), env.observation_space
        self.facts = {"labels": stored["categories"]}

    def forward(self, rgb: Tensor, depth: Tensor, tilt: Tensor) -> Tensor:
        camera, (rows, columns) = self._camera, depth.shape[1:3]
        metres = camera.offset + camera.scale * depth[..., 0]
        slopes = (torch.arange(float(rows))[:, None] - (rows - 1) / 2) * (-2 * camera.half_tangent / columns)
        heights = camera.height + metres * (tilt.sin() + slopes * tilt.cos())
        return self.network(rgb.float(), metres, heights).softmax(dim=-1)

    def blank_inputs(self) -> Batch:
        pictures = {key: np.zeros((1, *self._boxes[key].shape), self._boxes[key].dtype) for key in ("rgb", "depth")}
        return pictures | {"tilt": np.zeros(1, np.float32)}

    def play(self, env: NavEnv, run_file: RunFile) -> Iterator[tuple[Batch, Batch]]:
        """The oracle acts. It never tilts the camera, so each picture is given a tilt at random."""
        ended = False
        while not ended:
            observation, tilt = env.observe(), env.np_random.uniform(-math.pi / 4, math.pi / 4)
            rgb, depth = observation["rgb"], observation["depth"]
            pictures = rgb, self._camera.metres(depth), points_in(self._camera, depth, tilt)[2]
            logits = self.network(*(torch.from_numpy(picture)[None] for picture in pictures))
            answers = run_file({"rgb": rgb[None], "depth": depth[None], "tilt": np.array([tilt], np.float32)})
            yield {"probabilities": logits.softmax(dim=-1).numpy()}, answers
            ended = any(env.advance(env.oracle_action())[1:3])
