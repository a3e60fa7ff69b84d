"""Carrying a sound track into a new file: copied where that works, or else encoded again."""

import math
from contextlib import suppress
from fractions import Fraction
from typing import Any, cast

import av
from av.container import OutputContainer
from av.format import Flags

from impasto.media.clips.spans import WHOLE, TimeSpan
from impasto.media.clips.tracks import keep_labels, takes
from impasto.media.clips.video_open import fraction

_RATE = 48_000
# Encoders put up to this many samples before the start. More is sound that was trimmed off.
_LEAD_IN = 2112
# Players know AAC and Opus only in these forms of the same speakers.
_USUAL_LAYOUTS = {"5.0(side)": "5.0", "5.1(side)": "5.1", "quad(side)": "quad"}
_FEWER_CHANNELS = ("7.1", "5.1", "stereo", "mono")


class CopiedSound:
    loss = ""

    def __init__(self, output: OutputContainer, source: av.AudioStream) -> None:
        self._output, self.stream = output, output.add_stream_from_template(source)
        self._next = -math.inf
        # Matroska's clock is so coarse that TrueHD's packets share times.
        self._step = 0 if Flags.ts_nonstrict in Flags(output.format.flags) else 1

    def add(self, packet: av.Packet[Any]) -> None:
        if not packet.size or packet.dts is None:
            return
        trimmed = packet.is_discard and packet.dts >= 0
        if trimmed or packet.dts < self._next:
            return
        self._next, packet.stream = packet.dts + self._step, self.stream
        self._output.mux(packet)

    def finish(self) -> None:
        pass


class EncodedSound:
    def __init__(
        self,
        output: OutputContainer,
        source: av.AudioStream,
        codec: str,
        keeps_codec: bool,
        span: TimeSpan,
    ) -> None:
        heard, own = source.codec_context, _layout(source.codec_context)
        usual = _USUAL_LAYOUTS.get(own, own)
        forms = [
            (codec, _RATE, layout)
            for layout in (usual, *_FEWER_CHANNELS)
            if av.AudioLayout(layout).nb_channels <= heard.channels
        ]
        if keeps_codec and heard.codec.lossless and not heard.codec.lossy:
            forms.insert(0, (heard.codec.canonical_name, heard.rate, own))

        def add(to: OutputContainer, codec: str, rate: int, layout: str) -> Any:
            stream: Any = to.add_stream(codec, rate, layout=layout)
            encoder = stream.codec_context
            if codec == "libopus" and encoder.channels > 2:  # Or it mixes up those of 5.0 and 6.1.
                encoder.options = {"mapping_family": "1"}
            # A lossless encoder's first format may be shallower than the source.
            bits = heard.format.bits if heard.format else None
            same = (f for f in encoder.codec.audio_formats if f.bits == bits)
            encoder.format = next(same, encoder.format)
            return stream

        form = next((f for f in forms if takes(output, add, *f)), forms[-1])
        self._output, self.stream, (_, self._rate, layout) = output, add(output, *form), form
        self.loss = "" if layout in (own, usual) else f"its {own} sound is mixed down to {layout}"
        self._resampler = av.AudioResampler()
        self._heard: tuple[object, ...] = ()
        self._end = 0
        self._last = math.inf if span.end is None else round((span.end - span.start) * self._rate)

    def add(self, packet: av.Packet[Any]) -> None:
        try:
            frames = packet.decode()
        except av.InvalidDataError:  # Players skip a bad packet, as at the start of a recording.
            return
        for frame in frames:
            heard = frame.format.name, frame.layout.name, frame.sample_rate
            if heard != self._heard:
                self._encode(None)
                # "async" fills gaps and drops overlaps, which keeps the sound with the picture.
                to = self.stream.codec_context
                self._resampler = av.AudioResampler(
                    to.format, to.layout, self._rate, options={"async": "1"}
                )
                self._heard = heard
            self._encode(frame)

    def finish(self) -> None:
        self._encode(None)
        self._output.mux(self.stream.encode(None))

    def _encode(self, frame: av.AudioFrame | None) -> None:
        for part in self._resampler.resample(frame):
            start = self._end if part.time is None else round(part.time * self._rate)
            first, last = max(0, -start), int(min(part.samples, self._last - start))
            if first < last:
                part = _samples(part, first, last)
                part.pts, part.time_base = max(start, self._end), Fraction(1, self._rate)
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
    output: OutputContainer, source: av.AudioStream, codec: str, keeps_codec: bool, span: TimeSpan
) -> CopiedSound | EncodedSound:
    """`codec` is the encoder for sound that may not, or cannot, keep its own."""
    sound: CopiedSound | EncodedSound
    whole = span == WHOLE and not _is_trimmed(source)
    if keeps_codec and whole and takes(output, CopiedSound, source):
        sound = CopiedSound(output, source)
    else:
        sound = EncodedSound(output, source, codec, keeps_codec, span)
    keep_labels(source, sound.stream)
    return sound


def _layout(sound: av.AudioCodecContext) -> str:
    """Channels with no stated places take FFmpeg's usual ones for their number."""
    if sound.layout.name.endswith("channels"):
        with suppress(ValueError):
            return av.AudioLayout(f"{sound.channels}c").name
    return sound.layout.name


def _is_trimmed(source: av.AudioStream) -> bool:
    """Whether an edit list hides its start. Only a decoder can cut within a packet."""
    if not len(source.index_entries) or not source.time_base:
        return False
    hidden = -source.index_entries[0].timestamp * fraction(source.time_base)
    return hidden * source.codec_context.rate > _LEAD_IN
