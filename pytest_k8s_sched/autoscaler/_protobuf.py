"""The part of protobuf's wire format that the cloud's few messages need: numbers, text and bytes."""

from io import BytesIO

_NUMBER, _BYTES = 0, 2  # wire types


def _varint(number: int) -> bytes:
    """Seven bits a byte, the lowest first. A negative number is its 64-bit two's complement."""
    rest, low = divmod(number % 2**64, 128)
    return bytes([low | 128]) + _varint(rest) if rest else bytes([low])


def _read_varint(stream: BytesIO) -> int:
    (byte,) = stream.read(1)
    return byte if byte < 128 else byte - 128 + (_read_varint(stream) << 7)


def field(number: int, value: int | str | bytes) -> bytes:
    """One field. A message is its fields, joined."""
    if isinstance(value, int):
        return _varint(number << 3 | _NUMBER) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | _BYTES) + _varint(len(content)) + content


class Message:
    """The fields of a message by their numbers. Of a repeated field, only the last is kept."""

    def __init__(self, content: bytes) -> None:
        self.numbers: dict[int, int] = {}
        self.parts: dict[int, bytes] = {}  # text, bytes and inner messages
        stream = BytesIO(content)
        while stream.tell() < len(content):
            number, wire_type = divmod(_read_varint(stream), 8)
            if wire_type == _NUMBER:
                self.numbers[number] = _read_varint(stream)
            elif wire_type == _BYTES:
                self.parts[number] = stream.read(_read_varint(stream))
            else:
                raise ValueError(f"field {number} has the wire type {wire_type}")

    def text(self, number: int) -> str:
        """A field of text, which is left out where it is empty."""
        return self.parts.get(number, b"").decode()
