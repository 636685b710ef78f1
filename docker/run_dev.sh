#!/bin/sh
# Scores an image on dev, into out/dev: run_dev.sh [IMAGE]
mkdir -p out/dev
exec docker run --rm --env SPLIT=dev --volume "$PWD/out/dev:/results" "${1:-my_submission}"
