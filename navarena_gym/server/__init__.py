"""The HTTP server and its client, and policies in other processes."""

from navarena_gym.server.http.client import RemoteEnv
from navarena_gym.server.policies.server import serve_agent

__all__ = ["RemoteEnv", "serve_agent"]
