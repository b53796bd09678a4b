"""Where the calibrations and probes that a user makes are kept, by the models that they are for."""

import hashlib
from pathlib import Path

from memlens.base.storage import data_dir


def calibration_path(identities: tuple[str, ...]) -> Path:
    return data_dir() / "calibrations" / f"{_file_name(*identities)}.json"


def probe_path(identity: str) -> Path:
    return data_dir() / "probes" / f"{_file_name(identity)}.safetensors"


def _file_name(*identities: str) -> str:
    return hashlib.sha256("\n".join(identities).encode()).hexdigest()[:24]
