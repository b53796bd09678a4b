"""Calibrations on disk: the user's own, and those that ship with their detection rates."""

import decimal
import hashlib
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from memlens.errors import MemlensError
from memlens.membership.calibration import Calibration, Observation
from memlens.membership.methods import DEFAULT, FIRST_DEFAULT, Method
from memlens.membership.scores import SCORE_VERSION
from memlens.storage import (
    data_dir,
    read_json,
    replace_keeping_backup,
    require_format,
    write_atomically,
)

SHIPPED = Path(__file__).with_name("shipped")
_FORMAT = 1
_DEFAULTS = (DEFAULT, FIRST_DEFAULT)
_DIGITS = decimal.Context(prec=5, rounding=decimal.ROUND_CEILING)


@dataclass(frozen=True)
class Detection:
    """The share of widely copied functions that the benchmark finds at `fpr`."""

    fpr: float
    overall: float
    languages: dict[str, float]


@dataclass(frozen=True)
class Stored:
    calibration: Calibration
    origin: Literal["shipped", "user"]
    path: Path
    detection: Detection | None = None

    def of(self, method: Method) -> "Stored | None":
        calibration = self.calibration.of(method)
        detection = self.detection if method == DEFAULT else None
        return Stored(calibration, self.origin, self.path, detection) if calibration else None


def user_path(identities: tuple[str, ...]) -> Path:
    return data_dir() / "calibrations" / f"{_file_name(*_key(identities))}.json"


def probe_path(identity: str) -> Path:
    return data_dir() / "probes" / f"{_file_name(identity)}.safetensors"


def _file_name(*identities: str) -> str:
    return hashlib.sha256("\n".join(identities).encode()).hexdigest()[:24]


def detection_path(calibration: Path) -> Path:
    return calibration.with_suffix(".detection")


def find_calibration(identities: tuple[str, ...]) -> Stored | None:
    """The user's own calibration for these models, else a shipped one."""
    own = user_path(identities)
    if own.exists():
        calibration = read_calibration(own)
        if _key(calibration.identities) != _key(identities):
            raise MemlensError(f"{own} is for other models. Move it away, or calibrate again.")
        return Stored(calibration, "user", own)
    for path in sorted(SHIPPED.glob("*.json")):
        calibration = read_calibration(path)
        if _key(calibration.identities) == _key(identities):
            measured = detection_path(path)
            detection = Detection(**read_json(measured)) if measured.exists() else None
            return Stored(calibration, "shipped", path, detection)
    return None


def _key(identities: tuple[str, ...]) -> tuple[str, ...]:
    """The order of the references changes no score."""
    return identities[0], *sorted(identities[1:])


def read_calibration(path: Path) -> Calibration:
    content = read_json(path)
    require_format(content, _FORMAT, path)
    default = next((m for m in _DEFAULTS if m.version == content.get("score_version")), None)
    if default is None:
        raise MemlensError(
            f"{path} is for score version {content.get('score_version')!r}, and this memlens "
            f"computes versions up to {SCORE_VERSION}. Upgrade memlens, or calibrate again."
        )
    try:
        observations = [_observation(row, default) for row in content["functions"]]
        identities = content["target"], *content["references"]
        return Calibration(identities, observations, default.component)
    except (KeyError, TypeError, ValueError) as error:
        raise MemlensError(
            f"The calibration {path} is damaged ({type(error).__name__}: {error}). "
            "Move it away, or run `memlens calibrate` again."
        ) from error


def _observation(row: dict[str, Any], default: Method) -> Observation:
    observation = Observation(row["project"], row["language"], row["length"], row["components"])
    components = observation.components
    if not all(map(math.isfinite, (components[default.component], *components.values()))):
        raise ValueError("a score is not a number")
    return observation


def write_calibration(calibration: Calibration, path: Path) -> None:
    write_atomically(path, _serialized(calibration))


def _serialized(calibration: Calibration) -> bytes:
    """A function a line, so that a rebuilt file has a readable diff."""
    target, *references = calibration.identities
    head = {
        "format": _FORMAT,
        "score_version": calibration.score_version,
        "target": target,
        "references": references,
    }
    rows = [
        json.dumps(vars(o) | {"components": {k: _rounded(v) for k, v in o.components.items()}})
        for o in calibration.observations
    ]
    content = json.dumps(head)[:-1] + ', "functions": [\n' + ",\n".join(rows) + "\n]}\n"
    return content.encode()


def _rounded(value: float) -> float:
    """Upwards, so that rounding never flags a function that ties with unseen ones."""
    return value if isinstance(value, int) else float(_DIGITS.create_decimal(repr(value)))


def save_as_users(calibration: Calibration) -> tuple[Path, Path | None]:
    """Where it went, and where the calibration that it replaces is kept."""
    path = user_path(calibration.identities)
    return path, replace_keeping_backup(path, _serialized(calibration))
