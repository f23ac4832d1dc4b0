"""Reading an offline W&B run back from the binary log that `wandb sync` would send."""

import json
import struct

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, 7


def read_log(folder):
    (path,) = folder.glob("wandb/offline-run-*/*.wandb")
    return read_records(path)


def read_records(path):
    """The log has LevelDB's format: blocks of fragments, each headed by a checksum, a length and a kind."""
    data, position, pending, records = path.read_bytes(), HEADER, b"", {}
    while position + HEADER <= len(data):
        if BLOCK - position % BLOCK < HEADER:
            position += BLOCK - position % BLOCK
            continue
        _, length, kind = struct.unpack_from("<IHB", data, position)
        pending += data[position + HEADER : position + HEADER + length]
        position += HEADER + length
        if kind in (1, 4):  # A whole record, or its last fragment.
            record, pending = Record.FromString(pending), b""
            records.setdefault(name := record.WhichOneof("record_type"), []).append(getattr(record, name))
    return records


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}
