"""The dashboard's server. It answers this computer alone, and itself calls no other."""

import os
import socket
import warnings
import webbrowser
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from marketsim.errors import InputError, MarketsimError
from marketsim.experiments.experiment import Experiment
from marketsim.experiments.scenario import Source

HOST, PORT = "127.0.0.1", 8765
NEEDED = ("solara", "altair", "starlette", "uvicorn")
SOLARA_SETTINGS = {
    "SOLARA_APP": "marketsim.report.dashboard.app:page",
    "SOLARA_MODE": "production",  # in any other, the page reports to Solara's makers
    "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false",
    "SOLARA_TELEMETRY_SERVER_USER_ID": "none",
    "SOLARA_CHECK_HOOKS": "off",  # it warns of Mesa's own components
    "SOLARA_ASSETS_PROXY": "true",
    "SOLARA_THEME_SHOW_BANNER": "false",
    "SOLARA_THEME_LOADER": "plain",
    "SOLARA_THEME_TITLE": "marketsim",
    "SOLARA_KERNEL_CULL_TIMEOUT": "5m",
}

served: list[Source] = []
"""The scenario on show. Solara finds its app by a module's name, and passes it nothing."""

Application = Callable[[dict[str, Any], Any, Any], Awaitable[None]]


def serve(source: Source, port: int | None = None, open_browser: bool = True) -> None:
    """Serve until Ctrl-C. The port is 8765 by default, or any free one if that is taken."""
    if missing := [name for name in NEEDED if find_spec(name) is None]:
        raise MarketsimError(f"The dashboard needs {missing[0]}. Install marketsim[dashboard].")
    Experiment(source).plan()  # a fault in the scenario belongs in the terminal
    served[:] = [source]
    os.environ.update(SOLARA_SETTINGS)
    warnings.filterwarnings("ignore", "Cookies with samesite=none")  # it concerns embedding
    import uvicorn

    with _listen(port) as listener:
        port = listener.getsockname()[1]
        config = uvicorn.Config(local_only(_application(), port), log_level="warning")
        address = f"http://{HOST}:{port}"
        print(f"The dashboard is at {address}. Ctrl-C stops it.", flush=True)
        if open_browser:
            webbrowser.open(address)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return _listen(0)
        raise InputError(f"Port {port} cannot be used: {error}. Give another --port.") from None


def _application() -> Any:
    from solara.server import settings, starlette
    from starlette.routing import Mount
    from starlette.staticfiles import StaticFiles

    scripts = settings.assets.proxy_cache_dir
    if not any(scripts.glob("@widgetti/*")):
        raise MarketsimError("The dashboard needs solara-assets. Install marketsim[dashboard].")
    # Solara's own route would download whatever is not installed.
    starlette.app.router.routes.insert(0, Mount("/_solara/cdn", StaticFiles(directory=scripts)))
    return starlette.app


def local_only(application: Application, port: int) -> Application:
    """Refuse other sites' pages, which a browser would otherwise let talk to a loopback port."""
    from starlette.responses import PlainTextResponse
    from starlette.websockets import WebSocketClose

    names = {b"127.0.0.1", b"localhost"}

    async def guarded(scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers = dict(scope.get("headers", ()))
        host = headers.get(b"host", b"")
        own = host.partition(b":")[0] in names and headers.get(b"origin") in (
            None,
            b"http://" + host,
        )
        if own or scope["type"] == "lifespan":
            await application(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse(f"Open http://{HOST}:{port}.", 403)(scope, receive, send)

    return guarded
