"""The action spaces."""
