"""Calibrations on disk: the user's own, and those that ship with their detection rates."""

import decimal
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec import Struct

from memlens.base.errors import MemlensError
from memlens.base.storage import (
    as_stored,
    read_json,
    replace_keeping_backup,
    write_atomically,
)
from memlens.detectors.membership.calibration import Calibration, Observation
from memlens.detectors.membership.methods import DEFAULT, DEFAULTS, Method
from memlens.detectors.membership.places import calibration_path

# Of a calibration. One of the first format has one rate for all languages together, and keeps it.
FORMAT = 2
_FIRST_FORMAT = 1
SHIPPED = Path(__file__).with_name("shipped")
_DIGITS = decimal.Context(prec=5, rounding=decimal.ROUND_CEILING)


class _File(Struct):
    score_version: int
    target: str
    references: list[str]
    functions: list[Observation]
    blocks: list[Observation] = []
    token_ids: Literal["own", "rebuilt"] = "rebuilt"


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
    return calibration_path(_key(identities))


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
    content, advice = read_json(path), "Move it away, or run `memlens calibrate` again."
    by_language = content.get("format") != _FIRST_FORMAT
    stored = as_stored(content, _File, path, FORMAT if by_language else _FIRST_FORMAT, advice)
    default = DEFAULTS.get(stored.score_version)
    if default is None:
        raise MemlensError(
            f"{path} is for score version {stored.score_version}, and this memlens "
            f"computes versions up to {max(DEFAULTS)}. Upgrade memlens, or calibrate again."
        )
    for scores in (observation.components for observation in stored.functions + stored.blocks):
        if default.component not in scores or not all(map(math.isfinite, scores.values())):
            raise MemlensError(f"{path} is damaged: a score is missing or no number. {advice}")
    identities, is_rebuilt = (stored.target, *stored.references), stored.token_ids == "rebuilt"
    functions, blocks = stored.functions, stored.blocks
    return Calibration(identities, functions, default.component, blocks, is_rebuilt, by_language)


def write_calibration(calibration: Calibration, path: Path) -> None:
    write_atomically(path, _serialized(calibration))


def _serialized(calibration: Calibration) -> bytes:
    """A unit a line, so that a rebuilt file has a readable diff."""
    target, *references = calibration.identities
    head = {
        "format": FORMAT if calibration.by_language else _FIRST_FORMAT,
        "score_version": calibration.score_version,
        "target": target,
        "references": references,
        "token_ids": "rebuilt" if calibration.rebuilt_ids else "own",
    }
    functions, blocks = map(_rows, (calibration.observations, calibration.blocks))
    return f'{json.dumps(head)[:-1]}, "functions": {functions}, "blocks": {blocks}}}\n'.encode()


def _rows(observations: Sequence[Observation]) -> str:
    rows = (
        json.dumps(vars(o) | {"components": {k: _rounded(v) for k, v in o.components.items()}})
        for o in observations
    )
    return "[\n" + ",\n".join(rows) + "\n]"


def _rounded(value: float) -> float:
    """Upwards, so that rounding never flags a function that ties with unseen ones."""
    return value if isinstance(value, int) else float(_DIGITS.create_decimal(repr(value)))


def save_as_users(calibration: Calibration) -> tuple[Path, Path | None]:
    """Where it went, and where the calibration that it replaces is kept."""
    path = user_path(calibration.identities)
    return path, replace_keeping_backup(path, _serialized(calibration))
