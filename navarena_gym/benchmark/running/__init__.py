"""Running an agent over a split, in one process or in many."""
