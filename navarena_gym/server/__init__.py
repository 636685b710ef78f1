"""The HTTP server and its client, and policies in other processes."""

from navarena_gym.server.http.client import RemoteEnv, RemoteVectorEnv
from navarena_gym.server.policies.server import serve_agent

__all__ = ["RemoteEnv", "RemoteVectorEnv", "serve_agent"]
