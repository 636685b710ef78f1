"""Scores, as pure functions of a trajectory."""
