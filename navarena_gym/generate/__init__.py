"""Episodes made by code: sampling, instructions, and the built-in splits."""
