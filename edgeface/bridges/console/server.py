"""The console's web server. It asks the worker only when a page asks it, and keeps nothing."""

import ipaddress
import logging
import signal
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from edgeface.bridges.console import access
from edgeface.config import CameraName, ConsoleSettings, checked
from edgeface.errors import EdgefaceError
from edgeface.transport.control import Control, NoAnswerError

_RECENT_EVENTS = 30
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
    " img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def listen(settings: ConsoleSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        address = ipaddress.ip_address(socket.getaddrinfo(settings.host, None, family)[0][4][0])
        if address.is_unspecified:
            raise EdgefaceError(f"console.host: {settings.host} is every address; name the one you browse to")
        listener = socket.create_server((str(address), settings.port), family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise EdgefaceError(
            f"cannot listen on {settings.host}:{settings.port}: {cause}; choose another --host or --port"
        ) from None
    if not address.is_loopback:
        logging.getLogger(__name__).warning("pictures and the token will cross the network unencrypted")
    return listener


def serve(listener: socket.socket, settings: ConsoleSettings, token: str, worker: Control) -> None:
    """Run until SIGTERM or Ctrl-C."""

    async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        response: Response
        if access.is_our_host(request.headers.get("host", ""), settings):
            response = await proceed(request)
        else:
            response = PlainTextResponse(f"not this console's address; open {access.link(settings)}", 400)
        response.headers.update(_HEADERS)
        return response

    def question(path: str, ask: Callable[[Request], object]) -> Route:
        def answer(request: Request) -> Response:
            if not access.has_token(request.headers.get("authorization", ""), token):
                return PlainTextResponse("a token is needed", 401, {"WWW-Authenticate": "Bearer"})
            try:
                return Response(msgspec.json.encode(ask(request)), media_type="application/json")
            except EdgefaceError as error:
                return PlainTextResponse(str(error), 503 if isinstance(error, NoAnswerError) else 404)

        return Route(path, answer)

    def preview(request: Request) -> object:
        return worker.preview(checked(request.query_params.get("camera"), CameraName, "camera"))

    routes = [
        question("/api/status", lambda _: worker.status()),
        question("/api/events", lambda _: worker.recent(_RECENT_EVENTS)),
        question("/api/preview", preview),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True)),
    ]
    app = Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)])
    server = uvicorn.Server(
        uvicorn.Config(app, log_level="error", server_header=False, ws="none", timeout_graceful_shutdown=5)
    )
    # uvicorn raises the signal again once it has stopped, and a stop that was asked for is no failure.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, server.handle_exit)
    server.run([listener])
