"""What sound and subtitles share on their way into a new file."""

import io
from collections.abc import Callable
from contextlib import suppress

import av
from av.container import OutputContainer
from av.stream import Stream


def takes(output: OutputContainer, add: Callable[..., object], *arguments: object) -> bool:
    """Whether such a container takes the stream that `add(container, *arguments)` adds. Only a
    trial tells: MP4 takes MP3 at some rates alone, and each encoder has its own layouts."""
    trial = av.open(io.BytesIO(), "w", output.format.name)
    try:
        add(trial, *arguments)
        trial.start_encoding()
    except av.FFmpegError, ValueError:
        return False
    finally:
        with suppress(av.FFmpegError):  # Some codecs cannot end without a packet.
            trial.close()
    return True


def keep_labels(source: Stream, stream: Stream) -> None:
    stream.disposition = source.disposition
    if source.language and source.language.isascii():
        stream.metadata["language"] = source.language
