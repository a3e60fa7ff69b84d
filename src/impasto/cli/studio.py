"""`impasto studio`."""

import threading
import webbrowser

import click

from impasto.api import prepare
from impasto.cli import declare
from impasto.cli.console import show_progress
from impasto.errors import require
from impasto.options.declare import declared, parse
from impasto.options.painting import HardwareOptions
from impasto.samples import PAINTINGS


@click.command()
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Anyone who can reach it can use it."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8470,
    show_default=True,
    help="0 picks a free one.",
)
@click.option("--browser/--no-browser", default=True, help="Open the page.")
@declare.options(declared(HardwareOptions))
def studio(host: str, port: int, browser: bool, **values: object) -> None:
    """Open a page for painting by hand and eye."""
    hardware = parse(HardwareOptions, values, "studio")
    require("the studio", "studio", "fastapi", "uvicorn")
    from impasto.studio.server import listen, serve

    with listen(host, port) as listener:
        # VGG is fetched and loaded here, where its progress and errors can be seen.
        with show_progress() as show:
            prepare(min(PAINTINGS.glob("*.jpg")), on_progress=show, **hardware)
        address = f"[{host}]" if ":" in host else host
        url = f"http://{address}:{listener.getsockname()[1]}/"
        click.echo(f"The studio is at {url} (Ctrl-C stops it)")
        if browser:
            # A text browser returns only when it is closed.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        serve(listener, host, hardware)
