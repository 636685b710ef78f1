"""What an agent is told of its goal, and what it is rewarded for."""
