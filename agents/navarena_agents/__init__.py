"""Baseline agents for NavArena Gym."""
