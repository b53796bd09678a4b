"""From the names that a user gives to exact models on disk."""

import difflib
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress
from memlens.config.catalog import Row, load_catalog
from memlens.models import adapters, folders, hub

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w./-]+)?")
_FALLBACK_REFERENCES = ("smollm2-135m", "pythia-160m")


@dataclass(frozen=True)
class Model:
    """`identity` changes whenever the weights could give other answers."""

    name: str
    identity: str
    folder: Path
    cutoff: str | None = None
    adapter: Path | None = None
    adapter_on: bool = True
    stamps: tuple[tuple[Path, str], ...] = ()

    @property
    def title(self) -> str:
        return Path(self.name).name

    @property
    def is_current(self) -> bool:
        return all(folders.stamp(folder) == stamp for folder, stamp in self.stamps)


@dataclass(frozen=True)
class ModelSet:
    """A target, and the references that it is compared with."""

    target: Model
    references: tuple[Model, ...]

    @property
    def all(self) -> tuple[Model, ...]:
        return self.target, *self.references

    @property
    def is_fine_tune(self) -> bool:
        """Whether a reference is the target's base, as far as their shapes can tell."""
        own = folders.shape(self.target.folder)
        return any(folders.shape(reference.folder) == own for reference in self.references)

    @property
    def identities(self) -> tuple[str, ...]:
        return tuple(model.identity for model in self.all)

    @property
    def is_current(self) -> bool:
        return all(model.is_current for model in self.all)


# Told what is about to be downloaded, before any of it is. It raises MemlensError to refuse.
Consent = Callable[[list[Row]], None]


def describe_download(row: Row) -> str:
    size = f"{row.download_gb:g} GB download" if row.download_gb else "size unknown"
    memory = f"{row.memory} of memory" if row.memory else "memory need unknown"
    licence = f"{row.licence} licence" if row.licence else "licence on its Hub page"
    return f"{row.id} ({size}, {memory}, {licence})"


def find_row(name: str, catalog: dict[str, Row]) -> Row:
    """A short name, else a folder, else a Hub id with an optional @revision."""
    if name in catalog:
        return catalog[name]
    if os.path.isdir(path := os.path.abspath(os.path.expanduser(name))):
        return next((row for row in catalog.values() if row.id == path), Row(name, path))
    if _HUB_NAME.fullmatch(name):
        repo, _, revision = name.partition("@")
        known = [row for row in catalog.values() if row.id == repo]
        row = known[0] if len(known) == 1 else Row(name, repo)
        return structs.replace(row, revision=revision) if revision else row
    close = difflib.get_close_matches(name, catalog, n=1)
    hint = f"Did you mean {close[0]}?" if close else "`memlens models` lists the known names."
    raise MemlensError(
        f"The model {name!r} is not a known name, a folder, or a Hub id like owner/name. {hint}"
    )


def local_folder(row: Row) -> Path | None:
    return Path(row.id) if _is_folder(row) else hub.local_snapshot(row.id, row.revision)


def resolve_models(
    target: str, references: Sequence[str], consent: Consent, progress: Progress
) -> ModelSet:
    catalog = load_catalog()
    row = find_row(target, catalog)
    names = list(references or row.references)
    _download([row, *(find_row(name, catalog) for name in names)], consent, progress)
    model = _model(row, progress)
    base = None
    if folders.is_adapter(model.folder):
        model, base = _adapted(model, catalog, consent, progress)
    if not names and base is not None:
        return ModelSet(model, (base,))
    names = names or [next(n for n in _FALLBACK_REFERENCES if catalog[n].id != row.id)]
    others = [resolve_model(name, consent, progress) for name in names]
    if any(other.identity == model.identity for other in others):
        raise MemlensError(
            f"{model.name} is both the target and a reference. Give --reference another model: "
            "the base of a fine-tune, or a smaller one."
        )
    return ModelSet(
        model, tuple(base if base and o.identity == base.identity else o for o in others)
    )


def update(name: str, progress: Progress) -> str:
    """Follow a Hub model's branch to its newest commit, and return its identity there."""
    row = find_row(name, load_catalog())
    if _is_folder(row):
        raise MemlensError(f"{row.id} is a folder, which is always read as it is now.")
    commit = hub.download(row.id, row.revision, progress, latest=True).name
    hub.pin(row.id, row.revision, commit)
    return f"{row.id}@{commit}"


def resolve_model(name: str, consent: Consent, progress: Progress) -> Model:
    catalog = load_catalog()
    row = find_row(name, catalog)
    _download([row], consent, progress)
    model = _model(row, progress)
    return (
        _adapted(model, catalog, consent, progress)[0]
        if folders.is_adapter(model.folder)
        else model
    )


def _is_folder(row: Row) -> bool:
    return not _HUB_NAME.fullmatch(row.id)


def _download(rows: list[Row], consent: Consent, progress: Progress) -> None:
    if absent := [row for row in rows if local_folder(row) is None]:
        consent(absent)
        for row in absent:
            hub.pin(row.id, row.revision, hub.download(row.id, row.revision, progress).name)


def _model(row: Row, progress: Progress) -> Model:
    folder = local_folder(row)
    if folder is None or not folder.is_dir():
        raise MemlensError(f"The model folder {row.id} does not exist.")
    if not _is_folder(row):
        hub.pin(row.id, row.revision, folder.name)
        return Model(row.id, f"{row.id}@{folder.name}", folder, row.cutoff)
    if missing := folders.what_is_missing(folder):
        raise MemlensError(
            f"{folder} is not a whole model: it has no {missing}. "
            "Save the model and its tokenizer there with save_pretrained()."
        )
    progress(f"Fingerprinting {folder.name}", None)
    stamps = ((folder, folders.stamp(folder)),)
    return Model(row.id, f"sha256:{folders.fingerprint(folder)}", folder, row.cutoff, stamps=stamps)


def _adapted(
    adapter: Model, catalog: dict[str, Row], consent: Consent, progress: Progress
) -> tuple[Model, Model]:
    """The adapter on its base, and the base: if possible, the same weights with the adapter off."""
    config = adapters.read_config(adapter.folder, adapter.name)
    try:
        row = find_row(str(config.get("base_model_name_or_path")), catalog)
    except MemlensError as error:
        raise MemlensError(
            f"Cannot find the base of {adapter.name}: {error} "
            "Correct base_model_name_or_path in its adapter_config.json."
        ) from error
    row = structs.replace(row, revision=config.get("revision") or row.revision)
    _download([row], consent, progress)
    base = _model(row, progress)
    if folders.is_adapter(base.folder):
        raise MemlensError(
            f"The base of {adapter.name} is itself an adapter, {base.name}. Merge that into its "
            "own base, and name the result in base_model_name_or_path in adapter_config.json."
        )
    loaded = replace(base, adapter=adapter.folder, stamps=base.stamps + adapter.stamps)
    identity = f"{adapter.identity}+{base.identity}"
    on = replace(loaded, name=adapter.name, identity=identity, cutoff=adapter.cutoff)
    if adapters.switches_off(adapter.folder, base.folder):
        return on, replace(loaded, adapter_on=False)
    return on, base
