"""Poses, protocols, errors, and the machinery that kernels run on."""
