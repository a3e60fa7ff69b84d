"""The `impasto` command. Commands import torch only once their arguments have been checked."""

import gc
import signal
import sys
from collections.abc import Sequence

import click

from impasto.cli.console import say
from impasto.cli.export import export
from impasto.cli.paint import paint
from impasto.cli.sheets import compare, reconstruct
from impasto.cli.studio import studio
from impasto.cli.train import train, tune
from impasto.errors import ImpastoError
from impasto.files import cause
from impasto.version import __version__

INTERRUPTED = 128 + signal.SIGINT


@click.group(
    commands=[paint, compare, reconstruct, tune, export, train, studio],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="impasto")
def impasto() -> None:
    """Neural style transfer: a photo and any painting in, the photo repainted out."""


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return int(impasto.main(arguments, "impasto", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        say(f"impasto: {error.format_message()}")
        return error.exit_code
    except ImpastoError as error:
        say(f"impasto: {error}")
        return 1
    except OSError as error:  # From asking about a path: too long a name, or no permission.
        say(f"impasto: {error.filename or 'error'}: {cause(error)}")
        return 1
    except click.Abort:
        return INTERRUPTED


def run() -> None:
    # A polite kill should tidy up half-written files, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Importing torch makes many lasting objects. The collector would walk them again and again on
    # the way in, and once more on the way out.
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    sys.exit(status)
