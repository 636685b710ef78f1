"""Tasks: what an agent is told of its goal, what it is rewarded for, when it is done, and how it is scored."""
