"""Serves an agent over NavArena's WebSocket protocol, and prints the command that scores it from another process.

python examples/serve_agent.py Handcrafted
python examples/serve_agent.py PPO --ckpt-path pointnav-depth
"""

import argparse
import json
import shlex

from navarena_gym.benchmark.agents.spec import AgentSettings, LoadedAgent
from navarena_gym.server import serve_agent

parser = argparse.ArgumentParser()
parser.add_argument("agent_class", help="a name from `navarena list`, module:Class or file.py:Class")
parser.add_argument("--ckpt-path")
parser.add_argument("--track", choices=["onboard", "full"])
parser.add_argument("--port", type=int, default=8000)
options = parser.parse_args()

# The protocol has no way to ask for cameras or a track, so the evaluation must be told.
agent = LoadedAgent(AgentSettings(None, options.agent_class, ckpt_path=options.ckpt_path, track=options.track))
command = ["navarena", "eval", "--env", agent.env_id or "NavArena/R2R-CE-v0", "--track", agent.track]
for name, value in {"sensors": agent.sensors, **agent.env_args}.items():
    if value is not None:
        command += ["--env-arg", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]

with serve_agent(options.agent_class, port=options.port, ckpt_path=options.ckpt_path, track=agent.track) as server:
    url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
    print(
        shlex.join([*command, "--agent-class", "Remote", "--agent-arg", f"url={url}", "--output-dir", "out"]),
        flush=True,
    )
    server.serve_forever()
