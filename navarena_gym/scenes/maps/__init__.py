"""Occupancy maps, and the scenes that are walked on one."""
