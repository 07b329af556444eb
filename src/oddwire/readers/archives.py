"""What a ZIP archive says of itself, before anything is unpacked. `zipfile` never gives more than it says."""

from zipfile import ZipFile

from oddwire.errors import OddwireError

ALWAYS_UNPACKED, MOST_GROWTH = 256 << 20, 200  # deflate can reach 1,032


def refuse_bomb(archive: ZipFile, name: str, packed: int) -> None:
    """`packed` is the file's own size, since members may overlap."""
    size = sum(member.file_size for member in archive.infolist())
    if size > max(ALWAYS_UNPACKED, MOST_GROWTH * packed):
        raise OddwireError(f"{name} would unpack to {size >> 20:,} MiB, which is over {MOST_GROWTH} times its size")
