"""The models that a user can choose, and how ready each is."""

from dataclasses import dataclass

from memlens.errors import MemlensError
from memlens.membership.store import Stored, find_calibration
from memlens.model.catalog import Row, load_catalog
from memlens.model.inventory import local_pair, pinned_identities


@dataclass(frozen=True)
class Profile:
    row: Row
    downloaded: bool
    stored: Stored | None

    @property
    def calibration(self) -> str:
        return self.stored.origin if self.stored else "none"


def list_profiles() -> list[Profile]:
    catalog = load_catalog()
    profiles = []
    for row in catalog.values():
        try:
            downloaded, identities = True, local_pair(row.name).identities
        except MemlensError:
            downloaded, identities = False, pinned_identities(row, catalog) or ()
        profiles.append(
            Profile(row, downloaded, find_calibration(identities) if identities else None)
        )
    return profiles
