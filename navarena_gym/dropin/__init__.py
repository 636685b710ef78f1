"""Supplies `habitat_sim` from the native simulator, so that code written for Habitat runs unchanged."""

from navarena_gym.dropin.launching import install

__all__ = ["install"]
