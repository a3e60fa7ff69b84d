"""The `impasto` command. Commands import torch only once their arguments have been checked."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress

import click
import numpy as np
from PIL import Image, PngImagePlugin

from impasto.cli.console import Notices, say
from impasto.cli.export import export
from impasto.cli.mask import mask
from impasto.cli.paint import paint
from impasto.cli.sheets import compare, reconstruct
from impasto.cli.studio import studio
from impasto.cli.styles import styles
from impasto.cli.train import train, tune
from impasto.errors import ImpastoError, cause, enough_memory
from impasto.media.pictures.read import MAX_PIXELS
from impasto.version import __version__

INTERRUPTED = 128 + signal.SIGINT


@click.group(
    commands=[paint, styles, compare, mask, reconstruct, tune, export, train, studio],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="impasto")
def impasto() -> None:
    """Neural style transfer: a photo and any painting in, the photo repainted out."""


def main(arguments: Sequence[str] | None = None) -> int:
    logging.getLogger("impasto").addHandler(notices := Notices())
    try:
        with enough_memory():
            return int(impasto.main(arguments, "impasto", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        say(f"impasto: {error.format_message()}")
        return error.exit_code
    except ImpastoError as error:
        say(f"impasto: {error.message}")
        return 1
    except OSError as error:  # From asking about a path: too long a name, or no permission.
        say(f"impasto: {error.filename or 'error'}: {cause(error)}")
        return 1
    except click.Abort:
        return INTERRUPTED
    finally:
        logging.getLogger("impasto").removeHandler(notices)


def run() -> None:
    """Sets up a process of its own, in ways that a library must not."""
    # Torch then asks Linux for huge pages, which saves page faults on a large picture.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # glibc reuses blocks up to the largest that it has seen freed, which saves more of them.
    np.empty(33_000_000, np.uint8)
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    logging.getLogger("psd_tools").setLevel(logging.CRITICAL)
    logging.getLogger("distributed.client").disabled = True  # It logs a traceback for our errors.
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # For an animation's long XMP.
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    if isinstance(sys.stdout, io.TextIOWrapper):  # Redirected on Windows, it has no α.
        sys.stdout.reconfigure(errors="backslashreplace")
    # A polite kill should tidy up half-written files, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Importing torch makes many lasting objects, which the collector would walk again and again.
    gc.set_threshold(200_000)
    status = None

    # Registered first, so it runs last. Taking torch apart would take a sixth of a second.
    @atexit.register
    def leave() -> None:
        if status is not None:
            with suppress(OSError, AttributeError):  # The pipe is closed, or there never was one.
                sys.stdout.flush()
            os._exit(status)

    sys.exit(status := main())
