"""Finding where a transport stream's programs change their streams, which PyAV does not tell."""

from collections.abc import Iterator

import numpy as np

from avlearn.media.local_file import LocalFile

SYNC, PACKET_BYTES, PROGRAM_MAP, PACKETS_AT_ONCE = 0x47, 188, 2, 4096


def program_changes(file: LocalFile, part: range) -> Iterator[int]:
    """The positions of program maps that are unlike the one before. There are none in other kinds of file."""
    lead = 0 if file.read_at(0, PACKET_BYTES + 1)[::PACKET_BYTES] == bytes([SYNC, SYNC]) else 4  # AVCHD's timestamps
    size, latest = lead + PACKET_BYTES, dict[bytes, bytes]()
    # A recording's first map is a few packets ahead of its first frame.
    for start in range(max(0, part.start // size - 8) * size, part.stop, size * PACKETS_AT_ONCE):
        data = file.read_at(start, min(size * PACKETS_AT_ONCE, part.stop - start))
        packets = np.frombuffer(data, np.uint8, len(data) // size * size).reshape(-1, size)[:, lead:]
        rows = np.flatnonzero(packets[:, 5] == PROGRAM_MAP)
        sync, flags, _, control, pointer = packets[rows, :5].T
        # The packet starts a table, at the very start of its payload.
        for row in rows[(sync == SYNC) & (flags >> 6 == 1) & (control >> 4 == 1) & (pointer == 0)].tolist():
            program, table = packets[row, 8:10].tobytes(), packets[row, 6:].tobytes()
            if latest.get(program, table) != table:
                yield start + row * size
            latest[program] = table
