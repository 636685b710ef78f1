"""The agent's cameras, and the suite that reads its other sensors."""
