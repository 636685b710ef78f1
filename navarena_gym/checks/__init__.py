"""Checks on a user's data: what is missing or unsolvable, and parity with Habitat."""
