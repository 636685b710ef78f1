#!/bin/sh
# Scores an image on minival, into out/minival: run_minival.sh [IMAGE]
mkdir -p out/minival
exec docker run --rm --env SPLIT=minival --volume "$PWD/out/minival:/results" "${1:-my_submission}"
