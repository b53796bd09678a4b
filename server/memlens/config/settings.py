"""Settings: flags or the editor, then MEMLENS_INDEX, the project's file, and the user's."""

import difflib
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_type_hints

from msgspec import Meta, Struct, convert

from memlens.base.errors import MemlensError
from memlens.base.storage import DEFAULT_CACHE_GB, as_stored, config_dir
from memlens.config.catalog import anchored
from memlens.config.extending import EXTEND, Locate, chain, mentions_memlens
from memlens.config.servers import anchored_index, names_a_server, server_url

FORMAT = 1  # of memlens.toml
FILENAME, NO_MODEL = "memlens.toml", "none"
FILENAMES = FILENAME, "pyproject.toml"
# These run code, send it away or empty the cache, so a file in the workspace cannot set them.
USER_ONLY = ("execute", "judge", "judge_url", "cache_gb")
INDEX_VARIABLE = "MEMLENS_INDEX"
WHO_NAMES_A_SERVER = (
    f"Only you can name one: with --index, in {INDEX_VARIABLE}, or in your own {FILENAME}."
)
# A file adds to these lists of the one that it extends. It replaces any other value.
_ADDED_TO = ("exclude", "own_sources")
_log = logging.getLogger(__name__)

# A description completes "`name` must be ...".
Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["auto", "fp32", "mixed"]
_NAME = Meta(min_length=1, description="a model's name, Hub id or folder")
_URL = Meta(pattern="^https?://", description="a URL such as http://localhost:8080/v1")
_FPR = Meta(gt=0, lt=1, description="a number between 0 and 1, such as 0.01")
_THREADS = Meta(ge=0, lt=10**6, description="a whole number, or 0 for every core")
_MINUTES = Meta(ge=0, lt=10**6, description="a number of minutes, or 0 for never")
_GIGABYTES = Meta(gt=0, lt=10**6, description="a number of gigabytes above 0")
_PATTERNS = Meta(description='a list of patterns as in .gitignore, such as ["tests/"]')
_POLICY = Meta(description='a table of the lists `allow` and `deny`, such as deny = ["GPL-*"]')
_SOURCES = Meta(description='a list of the names of indexed sources, such as ["our-library"]')
_SWITCH = Meta(description="true or false")


class Licences(Struct, frozen=True, forbid_unknown_fields=True):
    """A licence policy: SPDX ids, with * as a wildcard."""

    allow: tuple[str, ...] | None = None  # if given, whatever it does not cover is denied
    deny: tuple[str, ...] = ()


class Settings(Struct, frozen=True):
    model: Annotated[str, _NAME] = "auto"
    reference: Annotated[
        tuple[Annotated[str, _NAME], ...], Meta(description=_NAME.description)
    ] = ()
    device: Device = "auto"
    precision: Precision = "auto"
    fpr: Annotated[float, _FPR] = 0.01
    regenerate_on_save: Literal["auto", "always", "never"] = "auto"
    execute: Annotated[bool, _SWITCH] = False
    judge: Annotated[str, _NAME] = ""
    judge_url: Annotated[str, _URL] = ""
    method: str = "default"  # the membership detector has the table of them
    full_scores: Annotated[bool, _SWITCH] = False
    restore_names: Literal["auto", "always", "never"] = "auto"
    threads: Annotated[int, _THREADS] = 0
    unload_after: Annotated[float, _MINUTES] = 0
    cache_gb: Annotated[float, _GIGABYTES] = DEFAULT_CACHE_GB
    include: Annotated[tuple[str, ...], _PATTERNS] = ()
    exclude: Annotated[tuple[str, ...], _PATTERNS] = ()
    vendored: Annotated[bool, _SWITCH] = False
    secrets: Annotated[bool, _SWITCH] = False
    similar: Annotated[bool, _SWITCH] = False
    index: Annotated[str, Meta(description="a folder, or a server's URL")] = ""
    licences: Annotated[Licences, _POLICY] = Licences()
    own_sources: Annotated[tuple[str, ...], _SOURCES] = ()

    @property
    def model_choice(self) -> tuple[object, ...]:
        """The settings that take a reload to change."""
        return self.model, self.reference, self.device, self.precision


NAMES = Settings.__struct_fields__
KEYS = {*NAMES, "licenses", "format", EXTEND}  # that a file may have
_TYPES = get_type_hints(Settings, include_extras=True)


def load_settings(
    start: Path | None,
    overrides: Mapping[str, Any],
    origin: str,
    locate: Locate = Path,
    frozen: Locate | None = None,
) -> Settings:
    """`start` is the project's folder. An override of None or "" is no override.

    `locate` finds a project's files. `frozen` finds the user's, and any that is extended.
    """
    users = _combined(_layers(users_file(), frozen or Path, frozen or Path))
    given = {name: value for name, value in overrides.items() if value not in (None, "", (), [])}
    chosen = _checked(given, origin, start)
    if "index" not in chosen and (index := os.environ.get(INDEX_VARIABLE)):
        chosen |= _checked({"index": index}, INDEX_VARIABLE, None)
    file = project_file(start, locate) if start else None
    layers = _layers(file, locate, frozen or locate) if file else {}
    for path, layer in layers.items():
        _distrust(path, layer, (users | chosen).get("index"), is_overridden="index" in chosen)
    merged = _over(_over(users, _combined(layers)), chosen)
    if "judge_url" in merged and "judge" not in merged:
        raise MemlensError("`judge_url` needs `judge`, the name of a model at that endpoint.")
    return Settings(**merged)


def users_file() -> Path:
    return config_dir() / FILENAME


def _layers(path: Path, locate: Locate, locate_extended: Locate) -> dict[Path, dict[str, Any]]:
    """Give the settings of a file, and then those of each that it extends."""
    if not locate(path).exists():
        return {}
    layers = {}
    for file, table in chain(path, locate(path), locate_extended):
        as_stored({"format": table.pop("format", FORMAT)}, dict, file, FORMAT)
        folder = file.parent if file == path else Path(os.path.realpath(file.parent))
        layers[file] = _checked(table, str(file), folder)
    return layers


def _combined(layers: Mapping[Path, dict[str, Any]]) -> dict[str, Any]:
    """Put each file's settings over those of the one that it extends."""
    below: dict[str, Any] = {}
    for layer in reversed([*layers.values()]):
        joined = {n: below[n] + layer[n] for n in _ADDED_TO if n in below and n in layer}
        if (shared := below.get("licences")) and (policy := layer.get("licences")):
            allow = shared.allow if policy.allow is None else policy.allow
            joined["licences"] = Licences(allow, shared.deny + policy.deny)
        below = _over(below, layer | joined)
    return below


def _over(below: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    if "model" in layer and layer["model"] != below.get("model", layer["model"]):
        merged.pop("reference", None)  # it was chosen for another model
    return merged | layer


def _distrust(path: Path, layer: dict[str, Any], index: str | None, *, is_overridden: bool) -> None:
    """Take out what no file of a project's may set. `index` is the user's choice."""
    for name in USER_ONLY:
        if layer.pop(name, None):
            _log.warning("%s: `%s` is ignored. Only you can set it, not a project.", path, name)
    if names_a_server(layer.get("index")) and layer.pop("index") != index:
        # It would be sent the user's token. And to search another index in its place could mislead.
        message = f"{path}: `index` names a server, which a project cannot do. {WHO_NAMES_A_SERVER}"
        if not is_overridden:
            raise MemlensError(message)
        _log.warning(message)


def project_file(start: Path, locate: Locate = Path) -> Path | None:
    """The nearest file with settings, looking upwards as far as the repository's root."""
    start = Path(os.path.abspath(start))
    for folder in (start, *start.parents):
        if os.path.isfile(locate(folder / FILENAME)):
            return folder / FILENAME
        project = folder / "pyproject.toml"
        if os.path.isfile(locate(project)) and mentions_memlens(locate(project)):
            return project
        if os.path.exists(folder / ".git"):
            break
    return None


def _checked(values: Mapping[str, Any], origin: str, folder: Path | None) -> dict[str, Any]:
    checked = {}
    for written, value in values.items():
        if (name := "licences" if written == "licenses" else written) not in NAMES:
            close = difflib.get_close_matches(name, {*NAMES, EXTEND} - {name}, n=1)
            hint = f"Did you mean `{close[0]}`?" if close else f"There are {', '.join(NAMES)}."
            raise MemlensError(f"{origin}: `{name}` is not a setting. {hint}")
        try:
            checked[name] = _value(name, value, folder)
        except ValueError:
            raise MemlensError(
                f"{origin}: `{name}` must be {_wanted(name)}, not {value!r}."
            ) from None
        if name == "index" and names_a_server(value):
            checked[name] = server_url(value, origin)
    return checked


def _value(name: str, value: Any, folder: Path | None) -> Any:
    if isinstance(getattr(Settings(), name), tuple) and not isinstance(value, list | tuple):
        value = [value]
    # Some editors write every number with a fraction.
    value = convert(value, _TYPES[name], strict=not isinstance(value, float) or name != "threads")
    if name in ("include", "exclude"):
        from pathspec import GitIgnoreSpec  # slow to import

        GitIgnoreSpec.from_lines(value)
    if name == "index":
        return anchored_index(value, folder)
    if folder and name == "reference":
        return tuple(anchored(one, folder) for one in value)
    return anchored(value, folder) if folder and name in ("model", "judge") else value


def _wanted(name: str) -> str:
    *_, last = choices = get_args(_TYPES[name]) or ("text",)
    return str(last.description) if isinstance(last, Meta) else f"one of {', '.join(choices)}"
