"""Settings: flags or the editor first, then the project's file, then the user's."""

import difflib
import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from memlens.errors import MemlensError
from memlens.membership.methods import METHODS
from memlens.model.cache import DEFAULT_GB
from memlens.model.catalog import anchored
from memlens.source.discovery import is_pattern
from memlens.storage import config_dir, read_toml, require_format

FILENAME = "memlens.toml"
DEVICES = ("auto", "cpu", "cuda", "mps")
PRECISIONS = ("auto", "fp32", "mixed")
_CHOICES = {
    "method": tuple(METHODS),
    "device": DEVICES,
    "precision": PRECISIONS,
    "regenerate_on_save": ("auto", "always", "never"),
}
# These run code, send it away or empty the cache, so a file in the workspace cannot set them.
USER_ONLY = ("execute", "judge", "judge_url", "cache_gb")
_NUMBERS: dict[str, tuple[str, Callable[[float], bool]]] = {
    "fpr": ("a number between 0 and 1, such as 0.01", lambda value: 0 < value < 1),
    "threads": ("a whole number, or 0 for every core", lambda value: value >= 0 == value % 1),
    "unload_after": ("a number of minutes, or 0 for never", lambda value: value >= 0),
    "cache_gb": ("a number of gigabytes above 0", lambda value: value > 0),
}
_FORMAT = 1
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    model: str = "auto"
    reference: tuple[str, ...] = ()
    device: str = "auto"
    precision: str = "auto"
    fpr: float = 0.01
    regenerate_on_save: str = "auto"
    execute: bool = False
    judge: str | None = None
    judge_url: str | None = None
    method: str = "default"
    threads: int = 0
    unload_after: float = 0
    cache_gb: float = DEFAULT_GB
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    vendored: bool = False

    @property
    def model_choice(self) -> tuple[object, ...]:
        """The settings that take a reload to change."""
        return self.model, self.reference, self.device, self.precision


NAMES = tuple(field.name for field in fields(Settings))


def load_settings(start: Path | None, overrides: Mapping[str, Any], origin: str) -> Settings:
    """`start` is the project's folder. An override of None or "" is no override."""
    layers = [_read(config_dir() / FILENAME), _project_layer(start) if start else {}]
    given = {name: value for name, value in overrides.items() if value not in (None, "", (), [])}
    merged: dict[str, Any] = {}
    for layer in (*layers, _checked(given, origin, start)):
        if "model" in layer and layer["model"] != merged.get("model", layer["model"]):
            merged.pop("reference", None)  # it was chosen for another model
        merged |= layer
    if "judge_url" in merged and "judge" not in merged:
        raise MemlensError("`judge_url` needs `judge`, the name of a model at that endpoint.")
    return Settings(**merged)


def _project_layer(start: Path) -> dict[str, Any]:
    layer = _read(path := project_file(start))
    for name in USER_ONLY:
        if layer.pop(name, None):
            _log.warning("%s: `%s` is ignored. Only you can set it, not a project.", path, name)
    return layer


def project_file(start: Path) -> Path | None:
    """The nearest file with settings, looking upwards as far as the repository's root."""
    start = Path(os.path.abspath(start))
    for folder in (start, *start.parents):
        if os.path.isfile(folder / FILENAME):
            return folder / FILENAME
        if os.path.isfile(project := folder / "pyproject.toml") and _mentions_memlens(project):
            return project
        if os.path.exists(folder / ".git"):
            break
    return None


def _mentions_memlens(pyproject: Path) -> bool:
    """A broken pyproject.toml that has nothing for us is not ours to complain about."""
    try:
        return "memlens" in read_toml(pyproject).get("tool", {})
    except MemlensError:
        return os.access(pyproject, os.R_OK) and b"tool.memlens" in pyproject.read_bytes()


def table_in(path: Path) -> dict[str, Any]:
    """The settings as they are written."""
    table = read_toml(path)
    # A table that was copied from pyproject.toml with its heading still works.
    if isinstance(tool := table.get("tool"), dict) and "memlens" in tool:
        table = tool["memlens"]
    elif path.name == "pyproject.toml":
        return {}
    if not isinstance(table, dict):
        raise MemlensError(f"{path}: tool.memlens must be a table.")
    return table


def _read(path: Path | None) -> dict[str, Any]:
    if path is None or not path.exists():
        return {}
    table = table_in(path)
    require_format({"format": table.pop("format", _FORMAT)}, _FORMAT, path)
    return _checked(table, str(path), path.parent)


def _checked(values: Mapping[str, Any], origin: str, folder: Path | None) -> dict[str, Any]:
    checked = {}
    for name, value in values.items():
        if name not in NAMES:
            close = difflib.get_close_matches(name, NAMES, n=1)
            hint = f"Did you mean `{close[0]}`?" if close else f"There are {', '.join(NAMES)}."
            raise MemlensError(f"{origin}: `{name}` is not a setting. {hint}")
        try:
            checked[name] = _value(name, value, folder)
        except ValueError as error:
            raise MemlensError(f"{origin}: `{name}` must be {error}, not {value!r}.") from None
    return checked


def _value(name: str, value: Any, folder: Path | None) -> Any:
    if name in _NUMBERS:
        wanted, is_in_range = _NUMBERS[name]
        if type(value) not in (int, float) or not (abs(value) < 1e6 and is_in_range(value)):
            raise ValueError(wanted)
        return int(value) if name == "threads" else float(value)
    if name == "reference":
        listed = value if isinstance(value, list | tuple) else [value]
        return tuple(_value("model", item, folder) for item in listed)
    if name in ("include", "exclude"):
        patterns = tuple(value) if isinstance(value, list | tuple) else (value,)
        if not all(isinstance(pattern, str) and is_pattern(pattern) for pattern in patterns):
            raise ValueError('a list of patterns as in .gitignore, such as ["tests/"]')
        return patterns
    if name in ("execute", "vendored"):
        if not isinstance(value, bool):
            raise ValueError("true or false")
        return value
    if name == "judge_url":
        if not isinstance(value, str) or not value.startswith(("http://", "https://")):
            raise ValueError("a URL such as http://localhost:8080/v1")
        return value
    if name in ("model", "judge"):
        if not isinstance(value, str) or not value:
            raise ValueError("a model's name, Hub id or folder")
        return anchored(value, folder) if folder else value
    choices = _CHOICES[name]
    if value not in choices:
        raise ValueError(f"one of {', '.join(choices)}")
    return value
