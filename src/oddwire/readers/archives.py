"""What a ZIP archive says of itself, before anything is unpacked."""

from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from oddwire.errors import OddwireError

ALWAYS_UNPACKED, MOST_GROWTH = 256 << 20, 200  # deflate can reach 1,032


def refuse_bomb(archive: ZipFile, name: str, packed: int) -> None:
    """`packed` is the file's own size, since members may overlap."""
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in archive.infolist()):
        raise BadZipFile("zipfile would unpack it without a bound, whatever size it states")
    size = sum(member.file_size for member in archive.infolist())
    if size > max(ALWAYS_UNPACKED, MOST_GROWTH * packed):
        raise OddwireError(f"{name} would unpack to {size >> 20:,} MiB, which is over {MOST_GROWTH} times its size")
