"""The sections and imports of PE and ELF files. They are only read, and a damaged one has none."""

import io
from typing import NamedTuple

import numpy as np
import pefile
import polars as pl
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection
from numpy.typing import NDArray

from oddwire.similarity.noise import MOST_BYTES, entropy
from oddwire.similarity.symbols import are_tokens

PACKED_ENTROPY = 7.0  # bits a byte; machine code stays under 6.8
PLAIN_ENTROPY = 6.5  # of a whole file
FEW_IMPORTS = 10
PE_EXECUTE, PE_WRITE = 0x20000000, 0x80000000
ELF_EXECUTE, ELF_WRITE = 1, 2


class Section(NamedTuple):
    name: str
    size: int
    entropy: float


class Executable(NamedTuple):
    kind: str
    sections: list[Section]
    imports: set[str]
    code_entropy: float
    has_writable_code: bool

    def signs_of_packing(self) -> list[str]:
        signs = {
            "code of high entropy": self.code_entropy > PACKED_ENTROPY,
            "writable code": self.has_writable_code,
            "few imports": len(self.imports) < FEW_IMPORTS,
            "no section table": not self.sections,
        }
        return [sign for sign, is_shown in signs.items() if is_shown]

    def looks_packed(self) -> bool:
        """A static program has few imports too, so one sign is not enough."""
        return self.code_entropy > PACKED_ENTROPY and len(self.signs_of_packing()) > 1


def _pe(content: bytes) -> Executable:
    file = pefile.PE(data=content, fast_load=True)
    file.parse_data_directories([pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]])
    code = [section for section in file.sections if section.Characteristics & PE_EXECUTE]
    return Executable(
        f"PE {file.FILE_HEADER.Machine:x}",
        [
            Section(section.Name.rstrip(b"\0").decode("latin-1"), section.SizeOfRawData, entropy(section.get_data()))
            for section in file.sections
        ],
        {
            f"{library.dll.lower()!r} {function.name or function.ordinal!r}"
            for library in getattr(file, "DIRECTORY_ENTRY_IMPORT", ())
            for function in library.imports
        },
        max((entropy(section.get_data()) for section in code), default=0),
        any(section.Characteristics & PE_WRITE for section in code),
    )


def _elf(content: bytes) -> Executable:
    def entropy_at(start: int, size: int) -> float:
        return entropy(memoryview(content)[start : start + size])

    file = ELFFile(io.BytesIO(content))
    code = [segment for segment in file.iter_segments("PT_LOAD") if segment["p_flags"] & ELF_EXECUTE]
    table = file.get_section_by_name(".dynsym")
    symbols = table.iter_symbols() if isinstance(table, SymbolTableSection) else ()
    return Executable(
        f"ELF {file['e_machine']}",
        [
            Section(section.name, section["sh_size"], entropy_at(section["sh_offset"], section["sh_size"]))
            for section in file.iter_sections("SHT_PROGBITS")
        ],
        {symbol.name for symbol in symbols if symbol["st_shndx"] == "SHN_UNDEF"},
        max((entropy_at(segment["p_offset"], segment["p_filesz"]) for segment in code), default=0),
        any(segment["p_flags"] & ELF_WRITE for segment in code),
    )


PARSERS = {b"MZ": _pe, b"\x7fELF": _elf}


def executable(content: bytes) -> Executable | None:
    parse = next((parse for magic, parse in PARSERS.items() if content.startswith(magic)), None)
    try:
        return parse(content) if parse else None
    except Exception:  # noqa: BLE001  on damaged headers, both libraries raise errors of every kind
        return None


def look_packed(contents: pl.Series) -> NDArray[np.bool_]:
    found = np.zeros(len(contents), bool)
    if not are_tokens(contents):
        for row in np.flatnonzero(np.any([contents.bin.starts_with(magic) for magic in PARSERS], axis=0)).tolist():
            # Parsing is slow, and a file of low entropy cannot be mostly packed code.
            program = executable(contents[row]) if entropy(contents[row][:MOST_BYTES]) > PLAIN_ENTROPY else None
            found[row] = program and program.looks_packed()
    return found
