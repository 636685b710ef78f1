"""Running an agent over a split and recording the result."""
