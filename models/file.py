"""The model file: a JSON header and a plain array, under a checksum. Reading one never runs code.

    magic (8 bytes) | CRC-32 of the rest (4) | header length (4) | header | float32 weights

Numbers are little-endian. The array is used where it lies, so processes that map one file share it.
The header names the signals in the order of their weights. If this release has other signals, the weights
are matched by name, and a signal that the file does not know takes its prior.
"""

import json
import mmap
import struct
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamgate.features import FEATURE_VERSION
from hamgate.features.signals import SIGNALS
from hamgate.models.columns import NAMED, SIGNAL_NAMES, WIDTHS

_MAGIC = b"hamgate1"
_START = struct.Struct("<8sII")


class ModelError(ValueError):
    """The file is not a model that can be scored with."""


class StaleModel(ModelError):
    """The model was made for other features. It must be trained again from the samples."""


class Saved(NamedTuple):
    header: dict[str, Any]
    weights: NDArray[np.float32]


def pack(saved: Saved) -> bytes:
    layout = {"feature_version": FEATURE_VERSION, "signals": SIGNAL_NAMES}
    header = json.dumps({**saved.header, **layout}, sort_keys=True).encode()
    header += b" " * (-len(header) % 16)
    rest = b"".join((header, saved.weights.astype("<f4", copy=False).data))
    return _START.pack(_MAGIC, zlib.crc32(rest), len(header)) + rest


def unpack(data: bytes | mmap.mmap) -> Saved:
    if len(data) < _START.size or data[: len(_MAGIC)] != _MAGIC:
        raise ModelError("this is not a hamgate model file")
    _, checksum, length = _START.unpack_from(data)
    if zlib.crc32(memoryview(data)[_START.size :]) != checksum:
        raise ModelError("the model file is truncated or damaged: its checksum is wrong")
    start = _START.size + length
    try:
        header = json.loads(data[_START.size : start])
        version, width = header["feature_version"], WIDTHS[header["features"]]
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError("the model file is damaged: its header cannot be read") from error
    if version != FEATURE_VERSION:
        raise StaleModel(
            f"the model was made for version {version} of the features; this is {FEATURE_VERSION}"
        )
    names = header["signals"] if header["features"] == "full" else SIGNAL_NAMES
    if len(data) != start + 4 * (width - len(SIGNAL_NAMES) + len(names)):
        raise StaleModel("the model was made for another number of features")
    return Saved(header, _with_our_signals(np.frombuffer(data, "<f4", offset=start), names))


def _with_our_signals(weights: NDArray[np.float32], names: Sequence[str]) -> NDArray[np.float32]:
    if tuple(names) == SIGNAL_NAMES:
        return weights
    end = NAMED.start + len(names)
    stored = dict(zip(names, weights[NAMED.start : end].tolist(), strict=True))
    ours = [stored.get(name, signal.prior) for name, signal in SIGNALS.items()]
    arranged = np.concatenate([weights[: NAMED.start], np.array(ours, np.float32), weights[end:]])
    arranged.flags.writeable = False
    return arranged
