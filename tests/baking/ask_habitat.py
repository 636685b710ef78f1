"""Runs under $VLNCE_PYTHON: answers the queries in an .npz file on a navmesh, and saves the answers beside them."""

import sys

import habitat_sim
import numpy as np


def main(navmesh, questions, answers):
    pathfinder = habitat_sim.PathFinder()
    pathfinder.load_nav_mesh(navmesh)

    def distance(start, goal):
        path = habitat_sim.ShortestPath()
        path.requested_start, path.requested_end = start, goal
        pathfinder.find_path(path)
        return path.geodesic_distance

    asked = dict(np.load(questions))
    np.savez(
        answers,
        area=pathfinder.navigable_area,
        snaps=[np.array(pathfinder.snap_point(point)) for point in asked["targets"]],
        steps=[np.array(pathfinder.try_step(*pair)) for pair in zip(asked["starts"], asked["targets"])],
        distances=[distance(*pair) for pair in zip(asked["starts"], asked["goals"])],
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
