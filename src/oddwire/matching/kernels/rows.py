"""Turns rows of a table into events."""

from oddwire.matching.kernels.layout import Buffer, Events, add, begin, is_full
from oddwire.matching.kernels.uri import add_host, add_uri
from oddwire.packets.compiler import kernel
from oddwire.packets.memory import Bytes, Records

LONGEST_FIELD = 1 << 16


@kernel
def gather_rows(out: Events, origins: Records, buffers: Records, starts: Records, sizes: Records, text: Bytes) -> int:
    """Return how many rows were taken. Each has a start and a size for each of `buffers`, the size -1 for a null."""
    cursor = out.cursor[0]
    for row in range(len(origins)):
        if is_full(out):
            return row
        cursor.moment += 1
        has_host = False
        for column in range(len(buffers) if begin(out, origins[row], origins[row].kind) else 0):
            start, buffer = starts[row, column], buffers[column]
            end = start + min(sizes[row, column], LONGEST_FIELD)
            if end < start or (buffer == Buffer.HOST.value and has_host):
                continue
            if buffer == Buffer.URI.value:
                has_host = add_uri(out, text, start, end)
            elif buffer == Buffer.HOST.value:
                add_host(out, text, start, end)
            else:
                add(out, buffer, text, start, end)
    return len(origins)
