"""Carrying subtitles into a new file: copied where that works, or else in its own form of text."""

from fractions import Fraction
from typing import Any, cast

import av
from av.container import OutputContainer
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import SubtitleSet

from impasto.media.clips.frames import Clip
from impasto.media.clips.tracks import keep_labels, takes
from impasto.media.clips.video_open import fraction

_MILLISECOND = Fraction(1, 1000)


class Subtitles:
    def __init__(self, output: OutputContainer, clip: Clip, encoder: str) -> None:
        self.losses: set[str] = set()
        self._tracks: dict[int, _Track] = {}
        for source in clip.subtitles:
            if takes(output, _Track, source):
                self._tracks[source.index] = _Track(output, source)
            elif source.codec_context.codec.text_sub and takes(output, _Track, source, encoder):
                self._tracks[source.index] = _Track(output, source, encoder)
            else:
                name = source.codec_context.codec.canonical_name
                self.losses.add(f"left out: {name} subtitles, which this kind of file cannot hold")
        self._cues = (cue for cue in clip.cues() if cue.stream_index in self._tracks)
        self._next = next(self._cues, None)

    def add_until(self, time: Fraction) -> None:
        while (cue := self._next) is not None and (cue.pts or 0) * fraction(cue.time_base) < time:
            self._tracks[cue.stream_index].add(cue, self.losses)
            self._next = next(self._cues, None)


class _Track:
    def __init__(
        self, output: OutputContainer, source: SubtitleStream, encoder: str | None = None
    ) -> None:
        self._output, self._earliest, self._end = output, Fraction(0), Fraction(0)
        self._decoder: Any = None
        self._stream: Any
        if encoder:
            self._decoder = cast(Any, source.codec_context)
            self._decoder.open(strict=False)
            self._stream = output.add_stream(encoder, time_base=_MILLISECOND)
            self._stream.codec_context.subtitle_header = self._decoder.subtitle_header
        else:
            self._stream = output.add_stream_from_template(source)
        keep_labels(source, self._stream)

    def add(self, cue: av.Packet[Any], losses: set[str]) -> None:
        tick = fraction(cue.time_base)
        start, end = (cue.pts or 0) * tick, ((cue.pts or 0) + (cue.duration or 0)) * tick
        try:
            packets = self._converted(cue) if self._decoder else [cue]
        except av.FFmpegError:
            losses.add("left out: some subtitles, which are damaged or not in UTF-8")
            return
        for packet in packets:
            if start < self._end - _MILLISECOND and self._output.format.name in ("mp4", "mov"):
                losses.add("subtitles that overlap are cut short; .mkv shows them together")
            start = max(start, self._earliest)  # MP4 refuses two at one time.
            self._earliest, self._end = start + _MILLISECOND, end
            packet.stream, packet.time_base = self._stream, _MILLISECOND
            packet.pts = packet.dts = round(start / _MILLISECOND)
            packet.duration = max(0, round((end - start) / _MILLISECOND))
            self._output.mux(packet)

    def _converted(self, cue: av.Packet[Any]) -> list[av.Packet[Any]]:
        texts = (SubtitleSet.create(line.ass, 0, 0) for line in self._decoder.decode(cue))
        return [self._stream.codec_context.encode_subtitle(text) for text in texts]
