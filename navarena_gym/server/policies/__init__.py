"""Policies that run in another process."""
