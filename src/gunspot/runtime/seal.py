"""A checksum inside a model file. With a damaged weight it would load, and give wrong scores."""

import zlib

KEY = "gunspot_crc32"

# An entry of the model's metadata as Protocol Buffers write it, up to its 8 hex digits. Bytes that
# are appended to a message merge into it, so every ONNX runtime still reads the file.
_ENTRY = b"\x72\x19\x0a\x0d" + KEY.encode() + b"\x12\x08"
_LENGTH = len(_ENTRY) + 8


def sealed(graph: bytes) -> bytes:
    return graph + _ENTRY + b"%08x" % zlib.crc32(graph)


def is_broken(graph: bytes) -> bool:
    """A file without a seal, as releases before 0.3 wrote them, cannot tell."""
    seal = graph[-_LENGTH:]
    checksum = b"%08x" % zlib.crc32(memoryview(graph)[:-_LENGTH])
    return seal.startswith(_ENTRY) and not seal.endswith(checksum)
