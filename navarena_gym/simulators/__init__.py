"""Batches of agents that move and see."""
