"""Agents, their actions and the greedy follower."""

import contextlib
import copy
import math
import pickle
from pathlib import Path

import numpy as np
import pytest

quaternion = pytest.importorskip("quaternion")
attrs = pytest.importorskip("attrs")


def actions(hs, **amounts):
    return {"action_space": {name: hs.ActionSpec(name, hs.ActuationSpec(amount)) for name, amount in amounts.items()}}


def facing(pose):
    return quaternion.rotate_vectors(pose.rotation, [0, 0, -1])


@pytest.mark.parametrize(("sliding", "end"), [(True, [1, 0, 3.7929]), (False, [1, 0, 4])])
def test_a_wall_deflects_or_stops_a_step(hs, make_sim, sliding, end):
    sim = make_sim(agent=actions(hs, turn_left=45, move_forward=1), allow_sliding=sliding)
    assert sim.step("turn_left") == {"collided": False}
    assert sim.step("move_forward") == {"collided": True}
    assert sim.get_agent(0).state.position == pytest.approx(end, abs=1e-3)


def test_looking_turns_only_the_sensors_and_keeps_to_its_constraint(hs, make_sim, camera):
    look = {"up": hs.ActionSpec("look_up", hs.ActuationSpec(20, constraint=30))}
    agent = make_sim(camera(), agent={"action_space": look}).get_agent(0)
    for _ in range(3):
        agent.act("up")
    assert facing(agent.state) == pytest.approx([0, 0, -1])
    assert facing(agent.state.sensor_states["depth"]) == pytest.approx([0, 0.5, -math.sqrt(0.75)])
    agent.set_state(agent.state, reset_sensors=False)
    assert facing(agent.state.sensor_states["depth"])[1] == pytest.approx(0.5)
    agent.state = agent.state
    assert facing(agent.state.sensor_states["depth"])[1] == 0


def test_a_sensor_can_be_put_anywhere_and_then_rides_along(hs, make_sim, camera):
    agent = make_sim(camera()).get_agent(0)
    state = hs.AgentState([1.5, 0, 2.5], [0, 1, 0, 0], {"depth": hs.SixDOFPose([3, 2, 1], [0.6, 0, 0, 0.8])})
    agent.set_state(state, infer_sensor_states=False)
    agent.act("move_forward")
    pose = agent.state.sensor_states["depth"]
    assert pose.position == pytest.approx([3, 2, 1.25])
    assert abs(pose.rotation.x) == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("name", "value", "message"), [("position", [0, np.nan, 0], "finite"), ("rotation", [0, 0, 0, 2], "unit length")]
)
def test_an_unsound_state_is_refused_and_nothing_moves(make_sim, name, value, message):
    agent = make_sim().get_agent(0)
    state = agent.state
    state.position[0] = 3
    setattr(state, name, value)
    with pytest.raises(ValueError, match=message):
        agent.set_state(state)
    assert agent.state.position.tolist() == [1.5, 0, 4.5]


def test_states_and_settings_can_be_copied_and_pickled(make_sim, camera):
    sim = make_sim(camera(hfov=70))
    for clone in (copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))):
        assert clone(sim.config) == sim.config
        assert clone(sim.get_agent(0).state).sensor_states["depth"].position.tolist() == [1.5, 1.5, 4.5]


def test_a_users_own_control_is_filtered_by_the_navmesh(hs, mn, make_sim):
    @attrs.define
    class StrafeSpec(hs.ActuationSpec):
        angle: float = 90

    @hs.registry.register_move_fn(body_action=True)
    class StrafeAtAngle(hs.SceneNodeControl):
        def __call__(self, node, spec):
            ahead = np.array(node.absolute_transformation().rotation_scaling()) @ hs.geo.FRONT
            aside = mn.Quaternion.rotation(mn.Deg(spec.angle), hs.geo.UP).transform_vector(ahead)
            node.translate_local(aside * spec.amount)

    agent = make_sim(agent={"action_space": {7: hs.ActionSpec("strafe_at_angle", StrafeSpec(0.4))}}).get_agent(0)
    assert [agent.act(7), agent.act(7)] == [False, True]
    assert agent.state.position == pytest.approx([1, 0, 4.5], abs=1e-3)
    with pytest.raises(AssertionError, match="no action 8"):
        agent.act(8)


def test_noisy_motion_follows_numpys_seed(hs, make_sim):
    def end(seed, multiplier=1):
        spec = hs.PyRobotNoisyActuationSpec(0.25, noise_multiplier=multiplier)
        sim = make_sim(agent={"action_space": {1: hs.ActionSpec("pyrobot_noisy_move_forward", spec)}})
        np.random.seed(seed)
        sim.step(1)
        return sim.last_state().position.tolist()

    assert end(0) == end(0) != end(1)
    assert end(0, multiplier=0) == [1.5, 0, 4.25]


def test_several_agents_step_and_reset_together(hs, scene):
    settings = hs.SimulatorConfiguration(str(scene))
    with hs.Simulator(hs.Configuration(settings, [hs.AgentConfiguration() for _ in range(3)])) as sim:
        agents = [sim.initialize_agent(index, hs.AgentState([1.5, 0, 4.5])) for index in range(3)]
        assert list(sim.step({0: "move_forward", 2: "move_forward"})) == [0, 2]
        assert [agent.state.position[2] for agent in agents] == [4.25, 4.5, 4.25]
        sim.reset()
        assert [agent.state.position[2] for agent in agents] == [4.5] * 3
    with pytest.raises(hs.errors.InvalidAttachedObject):
        agents[0].act("move_forward")


def test_a_subclass_named_simulator_reaches_the_last_state(hs, make_sim):
    class Simulator(hs.Simulator):
        def remember(self, state):
            self.__last_state[0] = state

    sim = Simulator(make_sim().config)
    sim.remember("mine")
    assert sim.last_state() == "mine"


def test_a_velocity_is_integrated_along_the_old_heading(hs, mn):
    control = hs.physics.VelocityControl([0, 0, -2], [0, math.pi, 0], True, True, True, True)
    state = control.integrate_transform(0.5, hs.RigidState(mn.Quaternion.rotation(mn.Deg(90), hs.geo.UP), [0, 0, 0]))
    assert state.translation == mn.Vector3(-1, 0, 0)
    assert state.rotation.transform_vector(hs.geo.FRONT) == hs.geo.BACK


def test_the_follower_arrives_step_by_step_and_by_a_whole_plan(make_sim):
    sim, goal = make_sim(), [3.5, 0, 4.5]
    follower, agent = sim.make_greedy_follower(0, 0.3, stop_key="done"), sim.get_agent(0)
    *plan, last = follower.find_path(goal)
    while (action := follower.next_action_along(goal)) != "done":
        agent.act(action)
    assert np.linalg.norm(agent.state.position - goal) < 0.3
    sim.reset()
    for action in plan:
        agent.act(action)
    assert last == "done" and np.linalg.norm(agent.state.position - goal) < 0.3


def test_the_follower_says_when_there_is_no_way(hs, make_sim):
    with pytest.raises(hs.errors.GreedyFollowerError, match="no way"):
        make_sim().make_greedy_follower().next_action_along([5.5, 0, 3.5])


@pytest.mark.parametrize("sliding", [True, False])
def test_the_follower_chooses_the_same_through_a_users_own_filter(hs, make_sim, sliding):
    sim, calls = make_sim(allow_sliding=sliding), []
    sim.pathfinder.load_nav_mesh(Path(__file__).parents[1] / "parity/scan1/scene_datasets/synthetic/scan1.navmesh")
    points = [sim.pathfinder.get_random_navigable_point() for _ in range(12)]

    def plans():
        for start, goal in zip(points[::2], points[1::2]):
            sim.get_agent(0).set_state(hs.AgentState(start))
            with contextlib.suppress(hs.errors.GreedyFollowerError):
                yield sim.make_greedy_follower().find_path(goal)

    standard = list(plans())
    sim.get_agent(0).controls.move_filter_fn = lambda *move: calls.append(move) or sim.step_filter(*move)
    assert list(plans()) == standard and len(calls) > sum(map(len, standard)) > 100


def test_a_reconfigured_agent_draws_with_its_new_cameras_and_keeps_them_after_a_bad_try(hs, make_sim, camera):
    sim = make_sim(camera("old"))
    agent = sim.get_agent(0)
    agent.reconfigure(hs.AgentConfiguration(sensor_specifications=[camera(hfov=5), camera("rgb", "COLOR")]))
    for bad in (camera(hfov=200), camera(noise_model="GaussianNoiseModel")):
        with pytest.raises(ValueError):
            agent.reconfigure(hs.AgentConfiguration(sensor_specifications=[bad]))
    seen = sim.get_sensor_observations()
    assert list(seen) == list(agent.state.sensor_states) == ["depth", "rgb"] and seen["rgb"][..., :3].any()
    assert seen["depth"] == pytest.approx(3.5, abs=1e-3)
