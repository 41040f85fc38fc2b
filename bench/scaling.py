"""How time and memory grow when a recording has each of its samples ten times."""

import struct
from collections.abc import Iterator
from pathlib import Path

from measure import Command, Contender, median_times, peak_memory

FACTOR = 10
SAMPLE = 9
DATA_SECTION, FEATURE_BITMAP = 40, 72


def samples_of(data: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(data):
        kind, _, size = struct.unpack_from("<IHH", data, at)
        if kind == SAMPLE:
            yield data[at : at + size]
        at += size


def write_multiplied(source: Path, target: Path) -> None:
    """The copies follow the data, and the feature sections move back to make room."""
    contents = bytearray(source.read_bytes())
    start, size = struct.unpack_from("<QQ", contents, DATA_SECTION)
    end = start + size
    samples = b"".join(samples_of(bytes(contents[start:end])))
    added = (FACTOR - 1) * len(samples)
    struct.pack_into("<Q", contents, DATA_SECTION + 8, size + added)
    bitmap = int.from_bytes(contents[FEATURE_BITMAP : FEATURE_BITMAP + 32], "little")
    for entry in range(end, end + 16 * bitmap.bit_count(), 16):
        (offset,) = struct.unpack_from("<Q", contents, entry)
        struct.pack_into("<Q", contents, entry, offset + added)
    with target.open("wb") as file:
        file.writelines([contents[:end], *[samples] * (FACTOR - 1), contents[end:]])


def print_growth(source: Path, jobs: dict[str, Command], seconds: float) -> None:
    """Each job is a command that lacks only its input."""
    larger = source.with_name("multiplied.data")
    write_multiplied(source, larger)
    print(f"\n| Job | Time | Memory | With {FACTOR} times the samples | Memory | Time grows |")
    print("|---|---|---|---|---|---|", flush=True)
    for title, command in jobs.items():
        both = [Contender(title, [[*command, "-i", path]]) for path in (source, larger)]
        memory = [peak_memory(contender) / 2**20 for contender in both]
        times = median_times(both, seconds)
        cells = [f"{time:.3f} s | {used:.0f} MB" for time, used in zip(times, memory, strict=True)]
        print(f"| {title} | {' | '.join(cells)} | {times[1] / times[0]:.1f} times |", flush=True)
    larger.unlink()
