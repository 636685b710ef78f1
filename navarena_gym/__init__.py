"""Embodied navigation for Gymnasium."""
__version__ = "0.1.0"
