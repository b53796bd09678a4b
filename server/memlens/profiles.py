"""The models that a user can choose, and how ready each is."""

from dataclasses import dataclass, replace

from memlens.errors import MemlensError
from memlens.membership.store import Stored, find_calibration, user_path
from memlens.model.catalog import Row, load_catalog
from memlens.model.inventory import NotDownloaded, local_pair, pinned_identities
from memlens.model.resolve import find_row


@dataclass(frozen=True)
class Profile:
    row: Row
    downloaded: bool
    stored: Stored | None

    @property
    def calibration(self) -> str:
        return self.stored.origin if self.stored else "none"


def calibrated_references(name: str) -> tuple[str, ...]:
    """A profile's former references, if the user's only calibration of it is for those."""
    catalog = load_catalog()
    row = find_row(name, catalog)

    def has_calibration(references: tuple[str, ...]) -> bool:
        try:
            return user_path(local_pair(name, references).identities).exists()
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
            downloaded, identities = True, local_pair(row.name, row.references).identities
        except MemlensError:
            downloaded, identities = False, pinned_identities(row, catalog) or ()
        profiles.append(
            Profile(row, downloaded, find_calibration(identities) if identities else None)
        )
    return profiles
