# Name your own agent here, such as my_agent.py:MyAgent.
env: NavArena/ObjectNav-v0
agent_class: PPO
ckpt_path: objectnav-onboard
