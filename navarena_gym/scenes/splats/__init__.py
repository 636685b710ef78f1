"""Clouds of Gaussian splats: their files, and how a mesh is covered with them."""
