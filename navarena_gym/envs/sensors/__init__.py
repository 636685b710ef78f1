"""The agent's cameras."""
