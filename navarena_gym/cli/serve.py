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
from navarena_gym.server.http.sessions import Sessions

_DEFAULT_ENV = "NavArena/R2R-CE-v0"


@click.command("serve")
@environment_options
@click.option("--agent-class", help="An agent for the panel to play, besides Oracle and Random.")
@agent_options
@click.option("--track", type=click.Choice(TRACKS), help="That agent's track.  [default: onboard]")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but a loopback address needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), default=9200, show_default=True, help="0 takes a free one.")
@click.option("--token", envvar="NAVARENA_TOKEN", show_envvar=True, help="A secret that every request must carry.")
@click.option("--max-sessions", type=click.IntRange(min=0), default=256, show_default=True, help="For all clients.")
@click.option(
    "--session-timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=1800.0,
    show_default=True,
    metavar="SECONDS",
    help="A session that goes unused for this long is closed.",
)
def command(host: str, port: int, token: str | None, max_sessions: int, session_timeout: float, **options: Any) -> None:
    """Serve an environment over HTTP, with a page to drive it from."""
    check_exposure(host, token)
    uvicorn, _ = (import_extra(module, "server", "navarena serve") for module in ("uvicorn", "fastapi"))
    from navarena_gym.server.http.app import make_app

    is_ipv6 = ":" in host
    with socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = make_app(
            functools.partial(_open_sessions, AgentSettings(**options), max_sessions, session_timeout), token
        )
        address = f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}/"
        show(f"Serving on {address}" + (f"#token={urllib.parse.quote(token, safe='')}" if token else ""))
        # A client that waits for a stuck agent must not keep Ctrl-C from ending the server.
        config = uvicorn.Config(app, log_level="warning", ws="none", proxy_headers=False, timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])


def _open_sessions(settings: AgentSettings, limit: int, timeout: float) -> tuple[Session, Sessions]:
    """Clients get the environment of the command line, whatever the panel is changed to."""
    env_id, arguments, agents = settings.env or _DEFAULT_ENV, dict(settings.env_args), {}
    if settings.agent_class or settings.ckpt_path:
        settings = settings.with_agent_class()
        name = agent_name({"agent": str(settings.agent_class), "ckpt_path": settings.ckpt_path})
        loaded = agents[name] = LoadedAgent(settings)
        env_id, arguments = loaded.env_id or env_id, loaded.environment_arguments()
    own = Sessions(functools.partial(_new_session, env_id, arguments, {}), limit, timeout)
    return _new_session(env_id, arguments, agents, settings.seed), own


def _new_session(env_id: str, arguments: dict[str, Any], agents: dict[str, LoadedAgent], seed: int) -> Session:
    if env_id in TASK_IDS:
        return NavigationSession(env_id, arguments, Autopilot(agents, seed))
    if not (env_id.startswith("NavArena/") and env_id in gymnasium.registry):
        known = [name for name in gymnasium.registry if name.startswith("NavArena/") or name in TASK_IDS]
        advice = "For a task of your own, pass the file that registers it as --import FILE."
        raise SettingError(f"Unknown environment {env_id!r}. {describe_choices(env_id, known)} {advice}")
    if agents:
        raise click.UsageError(f"{env_id} has no panel to play an agent from.")
    return Session(gymnasium.make(env_id, **arguments), seed)
