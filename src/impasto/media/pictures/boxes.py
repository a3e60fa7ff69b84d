"""What the HEIC and AVIF decoders do not tell: whether a file is whole, and its colour codes."""

import io
from collections.abc import Iterator

# Far more than a picture at the size limit needs, in a phone's tiles.
_MOST_FIELDS = 2**18


class _Fields(io.BytesIO):
    """Every loop reads from one, so no count in a file can keep a loop going for long."""

    _count = 0

    def number(self, length: int) -> int:
        self._count += 1
        if self._count > _MOST_FIELDS:
            raise ValueError("it lists too many parts")
        field = self.read(length)
        if len(field) < length:
            raise EOFError("the file ends early")
        return int.from_bytes(field)


def check_whole(data: bytes) -> None:
    """libheif fills the tiles that are missing with green."""
    meta = _meta(data)
    if b"iloc" in meta and max(_extent_ends(_Fields(meta[b"iloc"])), default=0) > len(data):
        raise EOFError("the file ends early")


def colour_codes(data: bytes) -> tuple[int, int] | None:
    """The main picture's transfer and primaries. A gain map or a thumbnail has its own."""
    meta = _meta(data)
    if b"pitm" not in meta:
        return None
    parts = dict(boxes(meta.get(b"iprp", b"")))
    properties = dict(enumerate(boxes(parts.get(b"ipco", b"")), 1))
    main = int.from_bytes(meta[b"pitm"][4:])
    for item, index in _associations(_Fields(parts.get(b"ipma", b""))):
        kind, body = properties.get(index, (b"", b""))
        if item == main and kind == b"colr" and body.startswith(b"nclx"):
            return int.from_bytes(body[6:8]), int.from_bytes(body[4:6])
    return None


def boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    fields = _Fields(data)
    while (start := fields.tell()) + 8 <= len(data):
        size, kind = fields.number(4), fields.read(4)
        size = fields.number(8) if size == 1 else size or len(data) - start
        if not fields.tell() <= start + size <= len(data):
            raise EOFError("the file ends early")
        yield kind, fields.read(start + size - fields.tell())


def _meta(data: bytes) -> dict[bytes, bytes]:
    return dict(boxes(next((body[4:] for kind, body in boxes(data) if kind == b"meta"), b"")))


def _extent_ends(iloc: _Fields) -> Iterator[int]:
    version = iloc.number(4) >> 24
    offset_size, length_size = divmod(iloc.number(1), 16)
    base_size, index_size = divmod(iloc.number(1), 16)
    id_size = 2 if version < 2 else 4
    for _ in range(iloc.number(id_size)):
        iloc.number(id_size)
        method = iloc.number(2) if version else 0
        other_file, base = iloc.number(2), iloc.number(base_size)
        for _ in range(iloc.number(2)):
            iloc.number(index_size if version else 0)
            end = base + iloc.number(offset_size) + iloc.number(length_size)
            if not (method or other_file):
                yield end


def _associations(ipma: _Fields) -> Iterator[tuple[int, int]]:
    version, flags = ipma.number(1), ipma.number(3)
    for _ in range(ipma.number(4)):
        item = ipma.number(4 if version else 2)
        for _ in range(ipma.number(1)):
            yield item, ipma.number(2) & 0x7FFF if flags & 1 else ipma.number(1) & 0x7F
