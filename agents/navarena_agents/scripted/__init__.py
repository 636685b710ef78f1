"""Agents that follow rules: random ones, experts that know the way, and those that build a map."""
