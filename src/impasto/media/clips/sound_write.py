"""Carrying a sound track into a new file: copied where that works, or else encoded again."""

import io
import math
from fractions import Fraction
from typing import Any, cast

import av
from av.container import OutputContainer

from impasto.media.clips.spans import WHOLE, TimeSpan

_RATE = 48_000
# Encoders put up to this many samples before the start. More is sound that was trimmed off.
_LEAD_IN = 2112


class CopiedSound:
    def __init__(self, output: OutputContainer, source: av.AudioStream) -> None:
        self._output, self.stream = output, output.add_stream_from_template(source)
        self._last: int | None = None

    def add(self, packet: "av.Packet[Any]") -> None:
        if not packet.size or packet.dts is None:
            return
        trimmed = packet.is_discard and packet.dts >= 0
        if trimmed or (self._last is not None and packet.dts <= self._last):
            return
        self._last, packet.stream = packet.dts, self.stream
        self._output.mux(packet)

    def finish(self) -> None:
        pass


class EncodedSound:
    def __init__(
        self, output: OutputContainer, source: av.AudioStream, codec: str, span: TimeSpan
    ) -> None:
        layout = {1: "mono", 6: "5.1"}.get(source.channels, "stereo")
        self._output = output
        self.stream: Any = output.add_stream(codec, _RATE, layout=layout)
        self._resampler = av.AudioResampler()
        self._heard: tuple[object, ...] = ()
        self._end = 0
        self._last = math.inf if span.end is None else round((span.end - span.start) * _RATE)

    def add(self, packet: "av.Packet[Any]") -> None:
        try:
            frames = packet.decode()
        except av.InvalidDataError:  # Players skip a bad packet, as at the start of a recording.
            return
        for frame in frames:
            heard = frame.format.name, frame.layout.name, frame.sample_rate
            if heard != self._heard:
                self._encode(None)
                # "async" fills gaps and drops overlaps, which keeps the sound with the picture.
                self._resampler = av.AudioResampler(
                    self.stream.format, self.stream.layout, _RATE, options={"async": "1"}
                )
                self._heard = heard
            self._encode(frame)

    def finish(self) -> None:
        self._encode(None)
        self._output.mux(self.stream.encode(None))

    def _encode(self, frame: av.AudioFrame | None) -> None:
        for part in self._resampler.resample(frame):
            start = self._end if part.time is None else round(part.time * _RATE)
            first, last = max(0, -start), int(min(part.samples, self._last - start))
            if first < last:
                part = _samples(part, first, last)
                part.pts, part.time_base = max(start, self._end), Fraction(1, _RATE)
                self._end = part.pts + part.samples
                self._output.mux(self.stream.encode(part))


def _samples(frame: av.AudioFrame, first: int, last: int) -> av.AudioFrame:
    if (first, last) == (0, frame.samples):
        return frame
    queue, frame.pts = av.AudioFifo(), None
    queue.write(frame)
    if first:
        queue.read(first)
    return cast(av.AudioFrame, queue.read(last - first))


def add_sound(
    output: OutputContainer, source: av.AudioStream, codecs: tuple[str, ...], span: TimeSpan
) -> CopiedSound | EncodedSound:
    """`codecs` are copied. Any other is encoded again as the first."""
    sound: CopiedSound | EncodedSound
    known = source.codec_context.codec.canonical_name in codecs
    if known and span == WHOLE and not _is_trimmed(source) and _fits(source, output.format.name):
        sound = CopiedSound(output, source)
    else:
        sound = EncodedSound(output, source, "libopus" if codecs[0] == "opus" else codecs[0], span)
    sound.stream.disposition = source.disposition
    if source.language:
        sound.stream.metadata["language"] = source.language
    return sound


def _is_trimmed(source: av.AudioStream) -> bool:
    """Whether an edit list hides its start. Only a decoder can cut within a packet."""
    if not len(source.index_entries) or not source.time_base:
        return False
    return bool(-source.index_entries[0].timestamp * source.time_base * source.rate > _LEAD_IN)


def _fits(source: av.AudioStream, container: str) -> bool:
    """A container may take a codec only at some rates, as MP4 does with MP3."""
    try:
        with av.open(io.BytesIO(), "w", container) as trial:
            trial.add_stream_from_template(source)
            trial.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return True
