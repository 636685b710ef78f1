"""The shape of a vision-language agent: a history of frames goes in, and a chunk of actions comes out.

Run it as a program, or: navarena eval --env NavArena/VLN-v0 --agent-class vision_language_agent.py:ChunkingAgent ...
"""

import collections
import tempfile

from navarena_gym import Action
from navarena_gym.benchmark import Agent, evaluate

WORDS = {"forward": Action.FORWARD, "left": Action.LEFT, "right": Action.RIGHT, "stop": Action.STOP}


def ask_model(instruction, frames):
    """Put your model here. This stand-in takes the instruction's first turn, walks a little, and stops."""
    if len(frames) == 1:
        return (
            " ".join([word for word in instruction.lower().split() if word in ("left", "right")][:1] * 6) or "forward"
        )
    return "forward " * 4 if len(frames) < frames.maxlen else "stop"


class ChunkingAgent(Agent):
    sensors = ("rgb",)

    def reset(self, episode):
        self.episode, self.frames = episode, collections.deque(maxlen=16)
        episode.watch(self.remember)  # Also shows the frames between the actions of a chunk.

    def remember(self, observation):
        self.frames.append(observation["rgb"])

    def act(self, observation):
        self.remember(observation)
        reply = ask_model(self.episode.instruction, self.frames)
        self.episode.note(reply)  # Kept in episodes.jsonl.
        return [WORDS[word] for word in reply.split()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(evaluate("NavArena/VLN-v0", ChunkingAgent, folder, num_episodes=3)["metrics"]["ndtw"])
