"""Drives an episode with onnxruntime, and no PyTorch: python run_onnx.py policy.onnx"""

import json
import sys

import gymnasium
import numpy as np
import onnxruntime

import navarena_gym  # noqa: F401  It stands in for the robot.

session = onnxruntime.InferenceSession(sys.argv[1])
facts = json.loads(session.get_modelmeta().custom_metadata_map["navarena"])
types = {"tensor(int64)": np.int64, "tensor(float)": np.float32}
carried = {one.name: one for one in session.get_inputs() if one.name in ("previous_action", "memory")}
inputs = {name: np.zeros(one.shape, types[one.type]) for name, one in carried.items()} | {"start": np.array([True])}
sensors = [one.name for one in session.get_inputs() if one.name not in inputs]

env, rng = gymnasium.make(facts["env_id"], **facts["env_args"]), np.random.default_rng(0)
observation, info = env.reset(seed=0)
while "metrics" not in info:
    action, logits, memory = session.run(None, inputs | {name: observation[name][None] for name in sensors})
    if action.ndim == 1 and not facts["deterministic"]:  # A policy that learned by sampling can get stuck without it.
        action = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    observation, reward, terminated, truncated, info = env.step(action[0])
    inputs = {"previous_action": action, "memory": memory, "start": np.array([False])}
print(info["metrics"])
