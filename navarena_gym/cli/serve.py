"""navarena serve"""

import functools
import socket
import urllib.parse
from typing import Any

import click
import gymnasium

from navarena_gym.benchmark.agents.agent import TRACKS
from navarena_gym.benchmark.agents.spec import AgentSettings, LoadedAgent
from navarena_gym.benchmark.results.summary import agent_name
from navarena_gym.cli.display import show
from navarena_gym.cli.options import agent_options, environment_options
from navarena_gym.core.errors import SettingError, import_extra
from navarena_gym.core.settings import describe_choices
from navarena_gym.envs.registration import TASK_IDS
from navarena_gym.server.http.autopilot import Autopilot
from navarena_gym.server.http.guards import check_exposure
from navarena_gym.server.http.navigation import NavigationSession
from navarena_gym.server.http.session import Session

_DEFAULT_ENV = "NavArena/R2R-CE-v0"


@click.command("serve")
@environment_options
@click.option("--agent-class", help="An agent for the panel to play, besides Oracle and Random.")
@agent_options
@click.option("--track", type=click.Choice(TRACKS), help="That agent's track.  [default: onboard]")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but a loopback address needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), default=9200, show_default=True, help="0 takes a free one.")
@click.option("--token", envvar="NAVARENA_TOKEN", show_envvar=True, help="A secret that every request must carry.")
def command(host: str, port: int, token: str | None, **options: Any) -> None:
    """Serve an environment over HTTP, with a page to drive it from."""
    check_exposure(host, token)
    uvicorn, _ = (import_extra(module, "server", "navarena serve") for module in ("uvicorn", "fastapi"))
    from navarena_gym.server.http.app import make_app

    is_ipv6 = ":" in host
    with socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = make_app(functools.partial(_open_session, AgentSettings(**options)), token)
        address = f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}/"
        show(f"Serving on {address}" + (f"#token={urllib.parse.quote(token, safe='')}" if token else ""))
        # A client that waits for a stuck agent must not keep Ctrl-C from ending the server.
        config = uvicorn.Config(app, log_level="warning", ws="none", proxy_headers=False, timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])


def _open_session(settings: AgentSettings) -> Session:
    env_id, arguments, agents = settings.env or _DEFAULT_ENV, dict(settings.env_args), {}
    if settings.agent_class or settings.ckpt_path:
        settings = settings.with_agent_class()
        name = agent_name({"agent": str(settings.agent_class), "ckpt_path": settings.ckpt_path})
        loaded = agents[name] = LoadedAgent(settings)
        env_id, arguments = loaded.env_id or env_id, loaded.environment_arguments()
    if env_id in TASK_IDS:
        return NavigationSession(env_id, arguments, Autopilot(agents, settings.seed))
    if not (env_id.startswith("NavArena/") and env_id in gymnasium.registry):
        known = [name for name in gymnasium.registry if name.startswith("NavArena/") or name in TASK_IDS]
        advice = "For a task of your own, pass the file that registers it as --import FILE."
        raise SettingError(f"Unknown environment {env_id!r}. {describe_choices(env_id, known)} {advice}")
    if agents:
        raise click.UsageError(f"{env_id} has no panel to play an agent from.")
    return Session(gymnasium.make(env_id, **arguments), settings.seed)
