"""The models that a user can choose, and how ready each is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from memlens.base.errors import MemlensError
from memlens.base.extras import require_extra
from memlens.base.progress import Progress, silent
from memlens.config.catalog import Row, load_catalog
from memlens.config.settings import NO_MODEL, Settings
from memlens.detectors.membership.store import Detection, Stored, find_calibration, user_path
from memlens.inference.hardware import may_have_gpu
from memlens.inference.messages import Backend, Inspect, Request, ask
from memlens.inference.tracer import Tracer
from memlens.models.inventory import NotDownloaded, local_models, pinned_identities
from memlens.models.resolve import Consent, find_row, resolve_models

_ON_A_GPU = ("starcoder2-3b", "pythia-1.4b")  # the strongest first
_OTHERWISE = "pythia-410m"
# On two CPU cores, the default's 3.5 GB score about 56 functions a minute: see docs/speed.md.
_FUNCTION_GB_A_MINUTE = 200


@dataclass(frozen=True)
class Profile:
    row: Row
    downloaded: bool
    stored: Stored | None
    rows: Sequence[Row]  # its own and its references'

    @property
    def detection(self) -> Detection | None:
        return self.stored.detection if self.stored else None

    @property
    def download_gb(self) -> float | None:
        return _total(row.download_gb for row in self.rows)

    @property
    def memory(self) -> str | None:
        return replace(self.row, memory_gb=_total(row.memory_gb for row in self.rows)).memory

    @property
    def speed(self) -> str | None:
        """Estimate it from the models' size."""
        size = _total(row.memory_gb for row in self.rows)
        return f"{float(f'{_FUNCTION_GB_A_MINUTE / size:.1g}'):g} a minute" if size else None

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
    require_extra("model", "Running a model")
    name = choose_model(settings.model, settings, backend)
    references = settings.reference or calibrated_references(name)
    return Tracer(
        resolve_models(name, references, consent, progress), backend, settings, cache=cache
    )


def choose_model(name: str, settings: Settings, backend: Backend) -> str:
    """Turn `auto` into the strongest calibrated model that suits the machine."""
    if name != "auto":
        return name
    if settings.device == "cpu" or (settings.device == "auto" and not may_have_gpu()):
        return _OTHERWISE
    catalog = load_catalog()
    for candidate in _ON_A_GPU:
        profile = _profile(catalog[candidate], catalog, settings.reference)
        if profile.stored:
            rows = profile.rows
            is_full_width = settings.precision == "fp32"
            needed = sum((r.memory_gb if is_full_width else r.half_width_gb) or 0 for r in rows)
            # The GPU's whole memory decides, not what is free, so the choice is the same every day.
            if needed < ask(backend, Request(Inspect(), settings.device)).result.gpu_gb:
                return candidate
    return _OTHERWISE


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
    return [_profile(row, catalog) for row in catalog.values()]


def _profile(row: Row, catalog: dict[str, Row], references: tuple[str, ...] = ()) -> Profile:
    try:
        row = replace(
            row, references=references or calibrated_references(row.name) or row.references
        )
        downloaded, identities = True, local_models(row.name, row.references).identities
    except MemlensError:
        downloaded, identities = False, pinned_identities(row, catalog) or ()
    rows = [row, *(find_row(name, catalog) for name in row.references)]
    return Profile(row, downloaded, find_calibration(identities) if identities else None, rows)


def _total(sizes: Iterable[float | None]) -> float | None:
    every = list(sizes)
    return round(sum(filter(None, every)), 1) if all(every) else None
