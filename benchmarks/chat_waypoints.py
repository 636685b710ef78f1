"""How far the chat agent's waypoints can take it: always walk to the best place on offer, and stop on arriving.

navarena eval --env NavArena/VLN-v1 --agent-class benchmarks/chat_waypoints.py:BestPlace --output-dir out

The results' usage has the places offered, and how many of them the walk really ends at.
"""

import math

import numpy as np

from navarena_agents.chat.places import look_for_places
from navarena_gym.benchmark import Agent, AgentNeeds
from navarena_gym.core.poses import yaw_of

REACHED_WITHIN = 0.3


def walk_to(episode, place):
    """Return where the walk to `place` ends, and how far that is from where it aims."""
    pose, protocol = episode.pose(), episode.protocol
    yaw = yaw_of(pose["orientation"].tolist()) + math.radians(place.turns * protocol.turn_angle)
    stride, end = protocol.step_size * np.array([-math.sin(yaw), 0, -math.cos(yaw)]), pose["position"]
    for _ in range(place.steps):
        end = episode.navmesh.step(end, end + stride, protocol.allow_sliding)
    return end, np.linalg.norm((pose["position"] + place.steps * stride - end)[::2])


class BestPlace(Agent):
    sensors = ()
    needs = AgentNeeds(track="full")

    def reset(self, episode):
        self.episode = episode

    def act(self, observation):
        episode = self.episode
        if self.distance_from(episode.pose()["position"]) < episode.protocol.success_distance:
            return "subtask_stop" if episode.protocol.subtask_stop else "stop"
        if not (places := look_for_places(episode)[0]):
            return "stop"
        ends, misses = zip(*(walk_to(episode, place) for place in places))
        episode.add_usage(turns=1, places=len(places), places_reached=sum(miss < REACHED_WITHIN for miss in misses))
        return places[np.argmin([self.distance_from(end) for end in ends])].actions

    def distance_from(self, position):
        return self.episode.navmesh.geodesic_distance(position, self.episode.current_goals())
