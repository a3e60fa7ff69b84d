"""JPEG files that are whole but lack their end marker, as some phones write panoramas."""

import io
import re

from PIL import Image

# Within a scan, 0xFF is followed by a zero, a restart marker or more of itself.
_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")
_START_OF_SCAN, _END = 0xDA, b"\xff\xd9"


def decode_unended(data: bytes, channels: int) -> Image.Image | None:
    """None if the picture itself is cut short, which shows in that it depends on what follows."""
    end, scans = _last_scan_end(data, channels)
    if not end:
        return None
    scanned = data[:end].rstrip(b"\xff")
    # Given an end marker, libjpeg fills in what is missing. It needs one only after several scans.
    first, second = (
        Image.open(io.BytesIO(scanned + filler * 16 + _END * (scans > 1)), formats=["JPEG"])
        for filler in (b"\0", b"\xb5")
    )
    return first if first.tobytes() == second.tobytes() else None


def _last_scan_end(data: bytes, channels: int) -> tuple[int, int]:
    """Where the scan ends that gives the last coefficient its last bit, or 0; and its number."""
    position, scans, missing = 2, 0, 64 * channels
    while marker := _MARKER.search(data, position):
        if missing <= 0:
            return marker.start(), scans
        position = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        if marker[0][1] == _START_OF_SCAN and position < len(data):
            low, high, bits = data[position - 3 : position]
            missing -= 0 if bits & 15 else data[marker.end() + 2] * (high - low + 1)
            scans += 1
    return len(data) if missing <= 0 else 0, scans
