"""A range of a file on Hugging Face, over a connection that may break."""

from collections.abc import Generator
from contextlib import suppress
from http import HTTPStatus

from huggingface_hub import constants
from huggingface_hub.utils import http_stream_backoff, httpx  # type: ignore[attr-defined]

from impasto.errors import cause

_RETRIES = 3


class DownloadError(Exception):
    """The server cannot be reached, refuses, or stops sending."""


def stream(url: str, first: int, end: int) -> Generator[bytes]:
    """The bytes from `first` up to `end`. A connection that breaks is made again."""
    fruitless = 0
    while first < end:
        if fruitless > _RETRIES:
            raise DownloadError("the connection keeps breaking")
        fruitless += 1
        for piece in _one_answer(url, first, end):
            first, fruitless = first + len(piece), 0
            yield piece


def _one_answer(url: str, first: int, end: int) -> Generator[bytes]:
    # The file is public, so the user's token stays at home.
    headers = {"Range": f"bytes={first}-{end - 1}", "Accept-Encoding": "identity"}
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    try:
        with http_stream_backoff(
            "GET", url, headers=headers, timeout=timeout, max_retries=_RETRIES
        ) as answer:
            if answer.status_code not in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
                raise OSError(f"the server answered {answer.status_code} {answer.reason_phrase}")
            # A mirror that ignores the range sends the whole file.
            position = 0 if answer.status_code == HTTPStatus.OK else first
            with suppress(httpx.TransportError):
                for chunk in answer.iter_bytes():
                    if piece := chunk[max(0, first - position) : end - position]:
                        yield piece
                    if (position := position + len(chunk)) >= end:
                        return
    except Exception as error:  # The hub's client raises errors of several unrelated families.
        raise DownloadError(cause(error)) from error
