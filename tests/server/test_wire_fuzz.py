"""Whatever bytes arrive, a decoder gives a message or its own error."""

import contextlib
import json
import socket
import struct

import msgpack
import numpy as np
import pytest

from navarena_gym import Protocol
from navarena_gym.server import bodies
from navarena_gym.server.arrays import WireError
from navarena_gym.server.policies.actions import ActionReader
from navarena_gym.server.policies.wire import Message, pack, unpack
from navarena_gym.simulators.habitat import worker

CONTENT = {
    "rgb": np.arange(48, dtype=np.uint8).reshape(4, 4, 3),
    "depth": np.ones((2, 2), np.float32),
    "x": [1, "é", None],
}
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    2**63,
    1e308,
    float("nan"),
    "",
    "O",
    "V8",
    "U9",
    "f4,f4",
    "(9,)f4",
    b"",
    [],
    [[]],
    [-1, -1],
]
ODD_VALUES += [[2**62, 0], [1] * 70, [1.5], {}, {"__ndarray__": True}, {"x": 1}, "png", "raw"]


def framed(content):
    near, far = socket.socketpair()
    with near, far:
        worker.send(far, content)
        return near.recv(1 << 16)


def from_worker(data):
    near, far = socket.socketpair()
    with near, far:
        far.sendall(data)
        far.close()
        return worker.receive(near)


DECODERS = {
    "policy": (pack(Message("action", CONTENT, 1)), unpack, WireError),
    "policy png": (pack(Message("action", CONTENT, 1), "png"), unpack, WireError),
    "policy jpeg": (pack(Message("action", CONTENT, 1), "jpeg"), unpack, WireError),
    "json": (bodies.encode(CONTENT, bodies.JSON), lambda data: bodies.decode(data, bodies.JSON), WireError),
    "msgpack": (bodies.encode(CONTENT, bodies.MSGPACK), lambda data: bodies.decode(data, bodies.MSGPACK), WireError),
    "worker": (framed(CONTENT), from_worker, (ValueError, EOFError)),
}


def with_each_value_replaced(content):
    for key, inner in (
        content.items() if isinstance(content, dict) else enumerate(content) if isinstance(content, list) else ()
    ):
        for replacement in [*ODD_VALUES, *with_each_value_replaced(inner)]:
            yield (
                {**content, key: replacement}
                if isinstance(content, dict)
                else [*content[:key], replacement, *content[key + 1 :]]
            )


@pytest.mark.parametrize("name", DECODERS)
def test_damaged_bytes(name, rounds=1500):
    (clean, decode, errors), rng, refused = DECODERS[name], np.random.default_rng(0), 0
    assert "depth" in str(decode(clean))
    for _ in range(rounds):
        data = np.frombuffer(clean, np.uint8).copy()
        data[rng.integers(len(data), size=rng.integers(1, 4))] = rng.integers(256)
        try:
            decode(data[: rng.choice([len(data), rng.integers(len(data))], p=[0.9, 0.1])].tobytes())
        except errors:
            refused += 1
    assert refused > rounds / 10


@pytest.mark.parametrize("name", ["policy", "policy png", "json", "worker"])
def test_odd_values_in_a_sound_frame(name):
    clean, decode, errors = DECODERS[name]
    if name == "worker":
        end = 8 + struct.unpack_from("<Q", clean)[0]
        texts = (json.dumps(one, default=str).encode() for one in with_each_value_replaced(json.loads(clean[8:end])))
        messages = [struct.pack("<Q", len(text)) + text + clean[end:] for text in texts]
    elif name == "json":
        messages = [json.dumps(one, default=str).encode() for one in with_each_value_replaced(json.loads(clean))]
    else:
        messages = list(map(msgpack.packb, with_each_value_replaced(msgpack.unpackb(clean))))
    accepted = 0
    for message in messages:
        with contextlib.suppress(errors):
            decode(message)
            accepted += 1
    assert 0 < accepted < len(messages)


@pytest.mark.parametrize("name", ["policy", "json", "msgpack"])
def test_deep_nesting(name):
    with pytest.raises(WireError):
        DECODERS[name][1]((b"[" if name == "json" else b"\x91") * 1_000_000)


def test_odd_answers_of_a_policy():
    answers = [
        {"action": "left", "stop": False},
        {"v": 1, "w": 1, "dt": 1},
        {"waypoints": [{"x": 1, "y": 1, "yaw": 1}, [1, 2, 3]]},
    ]
    outcomes = set()
    for answer in [*ODD_VALUES, *(odd for sound in answers for odd in with_each_value_replaced(sound))]:
        try:
            outcomes.add(type(ActionReader().actions(answer, Protocol(actions="relative"))))
        except ValueError as error:
            outcomes.add(type(error))
    assert outcomes == {list, ValueError}
