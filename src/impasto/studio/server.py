"""Running the studio."""

import socket

import uvicorn

from impasto.errors import OptionError, cause
from impasto.options.painting import HardwareOptions
from impasto.studio.app import create_app

_CONNECTIONS = 32


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise OptionError(f"cannot listen on {host}, port {port}: {cause(error)}") from error
    # Or a short answer would wait 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(listener: socket.socket, host: str, hardware: HardwareOptions) -> None:
    config = uvicorn.Config(
        create_app(host, hardware), log_level="warning", limit_concurrency=_CONNECTIONS
    )
    uvicorn.Server(config).run([listener])
