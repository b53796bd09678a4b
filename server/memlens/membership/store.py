"""Calibrations on disk: the user's own, and those that ship with their detection rates."""

import hashlib
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from memlens.errors import MemlensError
from memlens.membership.calibration import Calibration, Observation
from memlens.membership.scores import SCORE_VERSION, score
from memlens.storage import data_dir, read_json, require_format, write_atomically

SHIPPED = Path(__file__).with_name("shipped")
_FORMAT = 1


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


def user_path(identities: tuple[str, ...]) -> Path:
    key = hashlib.sha256("\n".join(_key(identities)).encode()).hexdigest()[:24]
    return data_dir() / "calibrations" / f"{key}.json"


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
    if content.get("score_version") != SCORE_VERSION:
        raise MemlensError(
            f"{path} is for score version {content.get('score_version')!r}, and this memlens "
            f"computes version {SCORE_VERSION}. Upgrade memlens, or run `memlens calibrate` again."
        )
    try:
        observations = [_observation(row) for row in content["functions"]]
        return Calibration((content["target"], *content["references"]), observations)
    except (KeyError, TypeError, ValueError) as error:
        raise MemlensError(
            f"The calibration {path} is damaged ({type(error).__name__}: {error}). "
            "Move it away, or run `memlens calibrate` again."
        ) from error


def _observation(row: dict[str, Any]) -> Observation:
    observation = Observation(row["project"], row["language"], row["length"], row["components"])
    if not math.isfinite(score(observation.components)):
        raise ValueError("a score is not a number")
    return observation


def write_calibration(calibration: Calibration, path: Path) -> None:
    """A function a line, so that a rebuilt file has a readable diff."""
    target, *references = calibration.identities
    head = {
        "format": _FORMAT,
        "score_version": SCORE_VERSION,
        "target": target,
        "references": references,
    }
    rows = [
        json.dumps(vars(o) | {"components": {k: round(v, 5) for k, v in o.components.items()}})
        for o in calibration.observations
    ]
    content = json.dumps(head)[:-1] + ', "functions": [\n' + ",\n".join(rows) + "\n]}\n"
    write_atomically(path, content.encode())


def save_as_users(calibration: Calibration) -> tuple[Path, Path | None]:
    """Where it went, and where the calibration that it replaces is kept."""
    path, backup = user_path(calibration.identities), None
    if path.exists():
        previous = path.read_bytes()
        backup = path.with_suffix(f".{hashlib.sha256(previous).hexdigest()[:8]}.bak")
        write_atomically(backup, previous)
    write_calibration(calibration, path)
    return path, backup
