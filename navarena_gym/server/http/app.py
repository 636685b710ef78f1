"""The HTTP routes. Every call runs on one thread, in the order of arrival."""

import asyncio
import functools
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

import navarena_gym
from navarena_gym.core.errors import DataNotFoundError, NavArenaError, ResetNeededError
from navarena_gym.core.settings import check_choice, describe_choices
from navarena_gym.server import bodies
from navarena_gym.server.arrays import picture_text
from navarena_gym.server.http import panel, verbs
from navarena_gym.server.http.autopilot import BusyError
from navarena_gym.server.http.guards import MOST_BODY_BYTES, refusal
from navarena_gym.server.http.navigation import NavigationSession
from navarena_gym.server.http.session import Session
from navarena_gym.server.http.sessions import Sessions, TooManySessionsError
from navarena_gym.server.http.view import drive, notes_from, view_of

_PAGE_FILES = {"/": ("index.html", "text/html"), "/panel.js": ("panel.js", "text/javascript")}
_PAGE_FILES["/panel.css"] = ("panel.css", "text/css")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_NO_PANEL = {"available": False, "dataset": "", "split": "", "episode_index": 0, "episode_count": 0}
_NO_PANEL |= {"datasets": [], "splits": [], "message": "This environment chooses its own episodes, and has no panel"}

Run = Callable[..., Awaitable[Response]]


class _Later(NamedTuple):
    """A call that waits for an agent. Others go on meanwhile, and `finish` then gives its result."""

    awaited: Future[Any]
    finish: Callable[[], Any]


def make_app(make_sessions: Callable[[], tuple[Session, Sessions]], token: str | None) -> FastAPI:
    """Return the application that serves one environment.

    Args:
        make_sessions: Makes the panel's session and the clients' own. It is called on the thread of every later call.
        token: The secret that requests must carry, or None to answer only on a loopback address.
    """
    thread = ThreadPoolExecutor(1, "navarena-server")
    session, sessions = thread.submit(make_sessions).result()
    app = FastAPI(openapi_url=None)

    async def run(work: Callable[..., Any], *arguments: Any, media_type: str = bodies.JSON) -> Response:
        return await _answer(thread, functools.partial(work, *arguments), media_type)

    app.add_middleware(_guarded, token=token)
    app.include_router(_verb_routes(session, run))
    app.include_router(_session_routes(sessions, run))
    routes = _panel_routes(session, run, thread)
    for prefix in ("/env-panel", f"/api/env-panels/{panel.NAME}"):
        app.include_router(routes, prefix=prefix)
    app.add_api_route("/api/env-panels", lambda: [panel.INFO])
    return app


def _guarded(app: ASGIApp, token: str | None) -> ASGIApp:
    """This is plain ASGI, since FastAPI's own kind of middleware costs as much as drawing a step."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)

        def send_with_headers(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            return send(message)

        path, respond = scope["path"], app
        if refused := refusal(Headers(scope=scope), token, path in _PAGE_FILES):
            respond = _problem(*refused)
        elif path in _PAGE_FILES and scope["method"] == "GET":
            name, media_type = _PAGE_FILES[path]
            respond = Response((resources.files(__package__) / "page" / name).read_bytes(), media_type=media_type)
        return await respond(scope, receive, send_with_headers)

    return guard


async def _answer(thread: Executor, work: Callable[[], Any], media_type: str) -> Response:
    def attempt() -> Response | _Later:
        try:
            result = work()
            if isinstance(result, _Later):
                return result
            return Response(bodies.encode(result, media_type), media_type=media_type)
        except BaseException as error:  # Here, since asyncio can carry neither `StopIteration` nor `SystemExit`.
            return _failure(error)

    answer = await asyncio.wrap_future(thread.submit(attempt))
    if isinstance(answer, Response):
        return answer
    loop, is_done = asyncio.get_running_loop(), asyncio.Event()
    answer.awaited.add_done_callback(lambda _: loop.call_soon_threadsafe(is_done.set))
    await is_done.wait()
    return await _answer(thread, answer.finish, media_type)


def _verb_routes(session: Session, run: Run) -> APIRouter:
    routes, methods = APIRouter(), verbs.verbs_of(session)
    identity = {"name": panel.NAME, "version": navarena_gym.__version__}
    functions = [verbs.describe(f"{panel.NAME}__{name}", method) for name, method in methods.items()]
    manifest = identity | {"description": "NavArena Gym", "containers": [], "functions": functions}
    routes.add_api_route("/health", lambda: {"status": "ok", **identity})
    routes.add_api_route("/manifest", lambda: manifest)

    @routes.post("/call/{name}")
    async def call(name: str, request: Request) -> Response:
        if not (method := methods.get(name.removeprefix(f"{panel.NAME}__"))):
            raise HTTPException(404, f"Unknown function {name!r}. {describe_choices(name, methods)}")
        content, media_type = await _read(request)
        return await run(_outputs, session, method, content, media_type, media_type=media_type)

    return routes


def _session_routes(sessions: Sessions, run: Run) -> APIRouter:
    routes = APIRouter(prefix="/sessions")

    def result_of(call: dict[str, Any], media_type: str) -> dict[str, Any]:
        try:
            session, name = sessions[call.get("session")], str(call.get("verb")).removeprefix(f"{panel.NAME}__")
            check_choice("verb", name, verbs.verb_names(type(session)))  # type: ignore[arg-type]
            request = {"inputs": call.get("inputs"), "config": call.get("config")}
            return _outputs(session, getattr(session, name), request, media_type)
        except Exception as error:  # The other sessions' calls go on.
            status, detail, kind = _described(error)
            return {"status": status, "detail": detail, "error": kind}

    def results_of(content: dict[str, Any], media_type: str) -> dict[str, Any]:
        calls = sessions.checked_calls(content.get("calls"))
        sessions.expire()
        sessions.keep(content.get("keep", []))
        return {"results": [result_of(call, media_type) for call in calls]}

    @routes.post("")
    async def open_sessions(request: Request) -> Response:
        content, media_type = await _read(request)
        return await run(lambda: {"sessions": sessions.open(content.get("count", 1))}, media_type=media_type)

    @routes.post("/call")
    async def call(request: Request) -> Response:
        content, media_type = await _read(request)
        return await run(results_of, content, media_type, media_type=media_type)

    @routes.post("/close")
    async def close(request: Request) -> Response:
        content, media_type = await _read(request)
        return await run(sessions.close, content.get("sessions"), media_type=media_type)

    return routes


def _outputs(session: Session, method: Any, content: dict[str, Any], media_type: str) -> Any:
    wants_revision = "revision" in content
    if content.pop("revision", None) not in (None, session.revision):
        raise ResetNeededError(
            "Another client has reset or stepped this server's one environment, or the server was restarted, so your "
            "episode is gone. Open a session for each client, or reset to take this one over"
        )

    def reply(outputs: dict[str, Any]) -> dict[str, Any]:
        for port, wire_type in method.output_types.items():
            if wire_type == "IMAGE" and media_type == bodies.JSON and isinstance(outputs[port], np.ndarray):
                outputs[port] = picture_text(outputs[port])
        return {"outputs": outputs} | ({"revision": session.revision} if wants_revision else {})

    result = verbs.call(method, content)
    return _Later(result, lambda: reply(result.result())) if isinstance(result, Future) else reply(result)


def _panel_routes(session: Session, run: Run, thread: Executor) -> APIRouter:
    routes = APIRouter()
    routes.add_api_route("/info", lambda: panel.INFO)
    if not isinstance(session, NavigationSession):
        routes.add_api_route("/state", lambda: _NO_PANEL)
        return routes
    episodes = panel.Panel(session, thread)

    @routes.get("/choices")
    async def choices() -> Response:
        return await run(episodes.choices)

    @routes.post("/view")
    async def view(request: Request) -> Response:
        wanted = (await _read(request))[0]
        return await run(
            lambda: {"state": episodes.state(), **view_of(session, wanted.get("n_views"), wanted.get("show_goal"))}
        )

    @routes.get("/notes/{first}")
    async def notes(first: int) -> Response:
        return await run(notes_from, session, first)

    @routes.post("/key")
    async def key(request: Request) -> Response:
        pressed = (await _read(request))[0]
        return await run(lambda: {"refusal": drive(session, pressed.get("action"), pressed.get("attempt"))})

    @routes.get("/state")
    async def state() -> Response:
        return await run(episodes.state)

    @routes.get("/options/{field}")
    async def options(field: str) -> Response:
        return await run(episodes.options, field)

    @routes.post("/field/{field}")
    async def change(field: str, request: Request) -> Response:
        return await run(episodes.change, field, (await _read(request))[0].get("value"))

    @routes.post("/action/{action}")
    async def act(action: str, request: Request) -> Response:
        return await run(episodes.act, action, (await _read(request))[0].get("params"))

    return routes


async def _read(request: Request) -> tuple[dict[str, Any], str]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BODY_BYTES:
            raise HTTPException(413, f"A request's body may have {MOST_BODY_BYTES:,} bytes")
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if not body:
        return {}, bodies.MSGPACK if media_type == bodies.MSGPACK else bodies.JSON
    if media_type not in (bodies.JSON, bodies.MSGPACK):
        raise HTTPException(415, f"Content-Type must be {bodies.JSON} or {bodies.MSGPACK}")
    try:
        content = bodies.decode(bytes(body), media_type)
    except NavArenaError as error:
        raise HTTPException(400, str(error)) from error
    if not isinstance(content, dict):
        raise HTTPException(400, "A request's body must be a map")
    return content, media_type


def _failure(error: BaseException) -> Response:
    return _problem(*_described(error))


def _described(error: BaseException) -> tuple[int, str, str]:
    """The status, the detail and the name of an error."""
    name = type(error).__name__
    if isinstance(error, TooManySessionsError):
        return 429, str(error), name
    if isinstance(error, BusyError | ResetNeededError):
        return 409, str(error), name
    if isinstance(error, NavArenaError) and isinstance(error, DataNotFoundError | ValueError):
        return 404 if isinstance(error, DataNotFoundError) else 400, str(error), name
    logging.getLogger(__name__).error("A call failed", exc_info=error)
    return 500, f"{name}: {error}", name


def _problem(status: int, detail: str, name: str | None = None) -> Response:
    return Response(bodies.encode({"detail": detail, "error": name}, bodies.JSON), status, media_type=bodies.JSON)
