"""A whole file's bytes or text, up to a limit."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE

from oddwire.errors import OddwireError
from oddwire.readers.inputs import Input, open_as_it_lies, open_input

MEBIBYTE = 1 << 20
LARGEST_FILE, LARGEST_TEXT = 64 * MEBIBYTE, 512 * MEBIBYTE


def content_of(source: Input) -> bytes:
    """A file is taken as it lies, even if it is compressed."""
    if source.size is None:
        return _unpacked(source, LARGEST_FILE)
    if source.size > LARGEST_FILE:
        raise _too_large(source, LARGEST_FILE)
    try:
        with open_as_it_lies(source) as file:
            return file.read()
    except OSError as error:
        raise OddwireError(f"{source.name} cannot be read: {error.strerror}") from None


def text_in(source: Input) -> str:
    return decoded(_unpacked(source, LARGEST_TEXT))


def decoded(data: bytes) -> str:
    return data.decode("utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig", "replace")


def as_text(name: str) -> str:
    """A file's name need not be UTF-8."""
    return name.encode(errors="backslashreplace").decode()


def _unpacked(source: Input, limit: int) -> bytes:
    parts: list[bytes] = []
    with open_input(source) as stream:
        while part := stream.read(MEBIBYTE // 16):
            parts.append(part)
            if len(parts) > 16 * limit // MEBIBYTE:
                raise _too_large(source, limit)
        if stream.cut_off:
            raise OddwireError(f"{source.name} is cut off")
    return b"".join(parts)


def _too_large(source: Input, limit: int) -> OddwireError:
    return OddwireError(f"{source.name} is larger than {limit // MEBIBYTE} MiB, the limit for such a file of samples")
