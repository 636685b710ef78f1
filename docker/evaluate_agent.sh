#!/bin/sh
# What the image runs. CONFIG_FILE names the agent, and the results go to OUTPUT_DIR.
exec navarena eval --split "$SPLIT" --resume "$@"
