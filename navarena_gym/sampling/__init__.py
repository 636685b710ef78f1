"""Samples routes, goals and instructions in any scene."""
