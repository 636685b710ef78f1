"""Weights and episodes from fixed seeds. The original code was given these when its logits were recorded."""

import math
import zlib

import numpy as np
import torch

STEPS = 50


def seeded_tensor(name, shape):
    """Values of a size that keeps every layer's signal alive, so that a fault in any layer reaches the logits."""
    if name.endswith("num_batches_tracked"):
        return torch.tensor(1)
    noise = np.random.RandomState(zlib.crc32(name.encode())).bytes(math.prod(shape))  # Its stream never changes.
    values = torch.from_numpy((np.frombuffer(noise, np.int8) + np.float32(0.5)) / 128).reshape(shape)
    if name.endswith("._var"):  # The first channel is below the floor that is put on a variance.
        return torch.linspace(0.004, 0.1, shape[1]).reshape(shape)
    if name.endswith(("_var", "_count", "_scale")) or (name.endswith("weight") and len(shape) == 1):
        return (1 + values / 2) / (4 if name.endswith("_scale") else 1)
    if name.endswith("embedding_layer.weight"):
        values[0] = 0  # The padding.
    if "embedding" in name or name.endswith("_mean"):
        return values if "embedding" in name else values / 2
    return values * math.sqrt(4 / math.prod(shape[1:])) if len(shape) > 1 else values / 8


def seeded_episode(sizes, id_count, action_count):
    """Yield each step's observation and the action before it. `sizes` has the (height, width) of each camera."""
    random = np.random.RandomState(0)
    instruction = np.zeros(200, np.int32)
    instruction[:23] = random.randint(1, max(id_count, 2), 23)
    category = np.array([max(id_count - 2, 0)])
    for step in range(STEPS):
        observation = {"instruction": instruction, "objectgoal": category}
        for key, size in {"pointgoal_with_gps_compass": 2, "pointgoal": 2, "gps": 2, "compass": 1}.items():
            observation[key] = random.uniform(-3, 3, size).astype(np.float32)
        for camera, (height, width) in sorted(sizes.items()):
            patches = random.uniform(0, 0.8, (5, 5, 3 if camera == "rgb" else 1))
            picture = patches[np.arange(height) * 5 // height][:, np.arange(width) * 5 // width]
            picture = picture + random.uniform(0, 0.2, picture.shape)
            observation[camera] = (picture * 255).astype(np.uint8) if camera == "rgb" else picture.astype(np.float32)
        yield observation, int(random.randint(action_count)) if step else None
