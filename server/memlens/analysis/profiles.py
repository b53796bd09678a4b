"""The models that a user can choose, and how ready each is."""

from dataclasses import dataclass

from msgspec.structs import replace

from memlens.base.errors import MemlensError
from memlens.base.progress import Progress, silent
from memlens.config.catalog import Row, load_catalog
from memlens.config.settings import NO_MODEL, Settings
from memlens.detectors.membership.store import Stored, find_calibration, user_path
from memlens.inference.choice import choose_model
from memlens.inference.messages import Backend
from memlens.inference.tracer import Tracer
from memlens.models.inventory import NotDownloaded, local_models, pinned_identities
from memlens.models.resolve import Consent, find_row, resolve_models


@dataclass(frozen=True)
class Profile:
    row: Row
    downloaded: bool
    stored: Stored | None

    @property
    def calibration(self) -> str:
        return self.stored.origin if self.stored else "none"


def open_models(
    settings: Settings,
    backend: Backend,
    consent: Consent,
    progress: Progress = silent,
    *,
    cache: bool = True,
) -> Tracer:
    """Find the chosen target and its references, and download any that `consent` allows."""
    if settings.model == NO_MODEL:
        raise MemlensError(
            f"This needs a model, and the model is `{NO_MODEL}`. Name one with --model."
        )
    name = choose_model(settings.model, settings.device, backend)
    references = settings.reference or calibrated_references(name)
    return Tracer(
        resolve_models(name, references, consent, progress), backend, settings, cache=cache
    )


def calibrated_references(name: str) -> tuple[str, ...]:
    """A profile's former references, if the user's only calibration of it is for those."""
    catalog = load_catalog()
    row = find_row(name, catalog)

    def has_calibration(references: tuple[str, ...]) -> bool:
        try:
            return user_path(local_models(name, references).identities).exists()
        except NotDownloaded:
            return False

    is_kept = row.former_references and has_calibration(row.former_references)
    return row.former_references if is_kept and not has_calibration(row.references) else ()


def list_profiles() -> list[Profile]:
    catalog = load_catalog()
    profiles = []
    for row in catalog.values():
        try:
            row = replace(row, references=calibrated_references(row.name) or row.references)
            downloaded, identities = True, local_models(row.name, row.references).identities
        except MemlensError:
            downloaded, identities = False, pinned_identities(row, catalog) or ()
        profiles.append(
            Profile(row, downloaded, find_calibration(identities) if identities else None)
        )
    return profiles
