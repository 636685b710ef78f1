"""Rebuilds the checkpoints whose logits were recorded, as the trainers of Habitat and VLN-CE save them.

Each recording has the tensors' `shapes`, the part of the `config` that bears on acting, the cameras' `sizes`, and the
`logits` that the original code gave for the weights and the episode of `seeded_networks`.
"""

import argparse
import collections
import copy
import json
import lzma
import sys
import types
from pathlib import Path

import torch

from agents.seeded_networks import seeded_tensor

RECORDINGS = json.loads(lzma.decompress(Path(__file__).with_name("published_logits.json.xz").read_bytes()))


def stand_in(module, name, base=object):
    return type(name, (base,), {"__module__": module})


Config = stand_in("habitat.config.default", "Config", dict)
DictConfig, ListConfig = stand_in("omegaconf.dictconfig", "DictConfig"), stand_in("omegaconf.listconfig", "ListConfig")
AnyNode = stand_in("omegaconf.nodes", "AnyNode")


def as_yacs(value):
    if not isinstance(value, dict):
        return value
    node = Config({key: as_yacs(inner) for key, inner in value.items()})
    vars(node).update(__immutable__=True, __deprecated_keys__=set())
    return node


def as_omegaconf(value, parent=None):
    node = {dict: DictConfig, list: ListConfig}.get(type(value), AnyNode)()
    node._parent = parent
    if isinstance(value, dict):
        node._content = {key: as_omegaconf(inner, node) for key, inner in value.items()}
    elif isinstance(value, list):
        node._content = [as_omegaconf(inner, node) for inner in value]
    else:
        node._val = value
    return node


def save_checkpoint(name, settings=None, tensors=None, path="ckpt.pth", **entries):
    """`settings` changes the config by dotted keys, `tensors` the state_dict, and `entries` the file. None removes."""
    recording = RECORDINGS[name]
    state = {key: seeded_tensor(key, shape) for key, shape in recording["shapes"].items()} | (tensors or {})
    state = {recording["prefix"] + key: tensor for key, tensor in state.items() if tensor is not None}
    content = {"state_dict": collections.OrderedDict(state)}
    if recording["model_args"]:
        content["model_args"] = argparse.Namespace(**recording["model_args"])
    if config := copy.deepcopy(recording["config"]):
        for key, value in (settings or {}).items():
            *outer, last = key.split(".")
            section = config
            for part in outer:
                section = section.setdefault(part, {})
            section[last] = value
        content["config"] = (as_omegaconf if recording["omegaconf"] else as_yacs)(config)
    content = {key: value for key, value in (content | entries).items() if value is not None}

    # The classes can be imported only while the file is written.
    modules = {"habitat": types.ModuleType("habitat"), "omegaconf": types.ModuleType("omegaconf")}
    for one in (Config, DictConfig, ListConfig, AnyNode):
        setattr(modules.setdefault(one.__module__, types.ModuleType(one.__module__)), one.__name__, one)
    before = {key: sys.modules[key] for key in modules if key in sys.modules}
    sys.modules.update(modules)
    try:
        torch.save(content, path, _use_new_zipfile_serialization=not recording["legacy"])
    finally:
        for key in modules:
            del sys.modules[key]
        sys.modules.update(before)
    return Path(path)
