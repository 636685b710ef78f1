"""The shipped checkpoints, which `--ckpt-path` finds by name."""
