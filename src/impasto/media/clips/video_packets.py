"""A video file's packets on one unbroken timeline, and the check that none are missing."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import av
from av.container import InputContainer

# Other formats only estimate their length, or take it from the packets that are there.
_STATE_THEIR_LENGTH = ("mov", "matroska", "avi", "flv", "gif")
_MISSING_SECONDS = 0.5
_JUMP_SECONDS = 10


def read_packets(container: InputContainer, video: av.VideoStream) -> Iterator[av.Packet[Any]]:
    if av.format.Flags.ts_discont in av.format.Flags(container.format.flags):
        return _spliced(container)
    return _complete(container, video)


def _spliced(container: InputContainer) -> Iterator[av.Packet[Any]]:
    """Broadcast formats may be cut and joined anywhere, and their clock jumps at a join."""
    shifts: defaultdict[int, int] = defaultdict(int)
    last: dict[int, tuple[int, int]] = {}
    for packet in container.demux():
        index = packet.stream_index
        if packet.dts is not None and packet.time_base:
            if index in last:
                time, duration = last[index]
                step = packet.dts + shifts[index] - time
                if not 0 <= step * packet.time_base < _JUMP_SECONDS:
                    shifts[index] += duration - step
            packet.dts += shifts[index]
            if packet.pts is not None:
                packet.pts += shifts[index]
            last[index] = packet.dts, packet.duration or 0
        yield packet


def _complete(container: InputContainer, video: av.VideoStream) -> Iterator[av.Packet[Any]]:
    end, frames = 0.0, 0
    for packet in container.demux():
        if packet.is_corrupt:
            raise ValueError("a packet is cut short")
        time = packet.dts if packet.pts is None else packet.pts
        if time is not None and packet.time_base:
            end = max(end, float((time + (packet.duration or 0)) * packet.time_base))
            frames += packet.stream is video
        yield packet
    if frames and container.format.name.startswith(_STATE_THEIR_LENGTH):
        seconds = (container.duration or 0) / av.time_base
        if end < seconds - max(_MISSING_SECONDS, 2 * end / frames):
            raise ValueError(f"it ends at {end:.1f} s of {seconds:.1f} s")
