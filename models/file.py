"""The model file: a JSON header and plain arrays, under a checksum. Reading one never runs code.

    magic (8 bytes) | CRC-32 of the rest (4) | header length (4) | header | arrays

The arrays are the ids of the remembered labels (int64), the weights (float32), a refit's weights if there
are any, and the signatures (uint16) and classes (bool) of the remembered labels. Numbers are little-endian.
The arrays are used where they lie, so processes that map one file share them.

The header names the signals in the order of their weights. If this release has other signals, the weights
are matched by name, and a signal that the file does not know takes its prior.
"""

import json
import mmap
import struct
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hamgate.features import FEATURE_VERSION
from hamgate.features.signals import SIGNALS
from hamgate.models.columns import NAMED, SIGNAL_NAMES, WIDTHS, Weights
from hamgate.models.memory import WIDTH, LabelMemory
from hamgate.models.site import SiteWeights

_MAGIC = b"hamgate1"
_START = struct.Struct("<8sII")
_PRIORS = {name: signal.prior for name, signal in SIGNALS.items()}


class ModelError(ValueError):
    """The file is not a model that can be scored with."""


class StaleModel(ModelError):
    """The model was made for other features. It must be trained again from the samples."""


class Saved(NamedTuple):
    """The fields of a `Model`."""

    features: str
    weights: Weights
    meta: dict[str, Any]
    site: SiteWeights | None
    memory: LabelMemory


def pack(saved: Saved) -> bytes:
    site, memory = saved.site, saved.memory
    fields = {
        "feature_version": FEATURE_VERSION,
        "features": saved.features,
        "signals": SIGNAL_NAMES,
        "meta": saved.meta,
        "site": site[1:] if site else None,
        "scopes": Counter(memory.scopes),
    }
    header = json.dumps(fields, sort_keys=True).encode()
    header += b" " * (-len(header) % 16)
    weights = [each.astype("<f4") for each in ([saved.weights, site.weights] if site else [saved.weights])]
    arrays = [memory.labels.astype("<i8"), *weights, memory.signatures.astype("<u2"), memory.spam]
    rest = b"".join([header, *(array.tobytes() for array in arrays)])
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
        if (version := header["feature_version"]) == FEATURE_VERSION:
            return _read_arrays(header, data, start)
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError("the model file is damaged: it does not match its header") from error
    raise StaleModel(f"the model was made for version {version} of the features; this is {FEATURE_VERSION}")


def _read_arrays(header: dict[str, Any], data: bytes | mmap.mmap, offset: int) -> Saved:
    names = header["signals"] if header["features"] == "full" else SIGNAL_NAMES
    width = WIDTHS[header["features"]] - len(SIGNAL_NAMES) + len(names)
    scopes = [scope for scope, count in header.get("scopes", {}).items() for _ in range(count)]

    def take(dtype: str, count: int) -> NDArray[Any]:
        nonlocal offset
        array = np.frombuffer(data, dtype, count, offset)
        offset += array.nbytes
        return array

    labels = take("<i8", len(scopes))
    weights = _with_our_signals(take("<f4", width), names, _PRIORS)
    site = None
    if limits := header.get("site"):
        site = SiteWeights(_with_our_signals(take("<f4", width), names, {}), *limits)
    signatures = take("<u2", WIDTH * len(scopes)).reshape(WIDTH, len(scopes))
    memory = LabelMemory(scopes, labels, take("?", len(scopes)), signatures)
    return Saved(header["features"], weights, header["meta"], site, memory)


def _with_our_signals(weights: Weights, names: Sequence[str], defaults: Mapping[str, float]) -> Weights:
    if tuple(names) == SIGNAL_NAMES:
        return weights
    end = NAMED.start + len(names)
    stored = {**defaults, **dict(zip(names, weights[NAMED.start : end].tolist(), strict=True))}
    ours = [stored.get(name, 0.0) for name in SIGNAL_NAMES]
    arranged = np.concatenate([weights[: NAMED.start], np.array(ours, np.float32), weights[end:]])
    arranged.flags.writeable = False
    return arranged
