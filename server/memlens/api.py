"""The Python interface: `memlens.audit` and `memlens.check`."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from msgspec import convert

from memlens.analysis import auditing
from memlens.analysis.environment import Environment
from memlens.analysis.profiles import open_models
from memlens.analysis.projects import Projects
from memlens.analysis.searched import NO_INDEX
from memlens.base.errors import MemlensError
from memlens.base.progress import silent
from memlens.config.catalog import Row, anchored
from memlens.config.servers import anchored_index
from memlens.config.settings import Device, Precision, Settings, load_settings
from memlens.index.searcher import temporary_searcher
from memlens.inference.client import LocalHost
from memlens.inference.messages import Urgency
from memlens.inference.tracer import Tracer
from memlens.models.resolve import describe_download
from memlens.report.as_json import finding_fields
from memlens.report.as_text import headlines

__all__ = ["Finding", "MemlensError", "Report", "Source", "audit", "check"]
StrPath = str | os.PathLike[str]
_log = logging.getLogger("memlens")


@dataclass(frozen=True)
class Source:
    """Where a copy comes from. Of declared code, what its comments do not say is None."""

    name: str | None
    version: str | None
    purl: str | None
    path: str | None
    start_line: int | None
    end_line: int | None
    licence: str | None
    copyright: str | None
    url: str | None = None


@dataclass(frozen=True)
class Finding:
    """A finding, with the fields that it has in the JSON report."""

    code: str
    severity: Literal["note", "warning"]
    status: Literal["open", "accepted"]
    message: str
    path: str
    name: str
    start_line: int
    end_line: int
    fingerprint: str
    cell: int | None = None
    row: int | None = None
    reason: str | None = None
    source: Source | None = None


@dataclass(frozen=True)
class Report:
    """The findings, open ones first, and how much was examined."""

    findings: list[Finding]
    code_lines: int
    examined_lines: int
    summary: str


class _Settings(TypedDict, total=False):
    model: StrPath
    reference: str | Sequence[str]
    index: StrPath
    against: Sequence[StrPath]
    licences: Mapping[str, Sequence[str]]
    method: str
    fpr: float
    full_scores: bool
    restore_names: Literal["auto", "always", "never"]
    secrets: bool
    regenerate: bool
    execute: bool
    judge: str
    judge_url: str
    include: Sequence[str]
    exclude: Sequence[str]
    vendored: bool
    device: Device
    precision: Precision
    threads: int


def audit(paths: StrPath | Iterable[StrPath] = ".", **settings: Unpack[_Settings]) -> Report:
    """Examine files and folders as `memlens audit` does. Raise MemlensError if that fails."""
    named = [Path(path) for path in _listed(paths)]
    if absent := [path for path in named if not path.exists()]:
        raise MemlensError(f"{absent[0]} does not exist.")
    if not named:
        raise MemlensError("There is no path to audit.")
    return _run(named, None, dict(settings))


def check(text: str, filename: StrPath, **settings: Unpack[_Settings]) -> Report:
    """Examine text as if it were saved in that file, which need not exist."""
    return _run([Path(filename)], text.encode(errors="replace"), dict(settings))


def _listed(paths: StrPath | Iterable[StrPath]) -> list[str]:
    every = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.fspath(path) for path in every]


def _run(paths: list[Path], content: bytes | None, given: dict[str, Any]) -> Report:
    against, regenerate = _listed(given.pop("against", ())), given.pop("regenerate", False)
    # A folder is relative to the caller, and not to the project.
    for name in given.keys() & {"model", "judge"}:
        is_path = isinstance(given[name], os.PathLike)
        given[name] = os.path.abspath(given[name]) if is_path else anchored(given[name], Path.cwd())
    given["reference"] = [
        anchored(name, Path.cwd()) for name in _listed(given.get("reference", ()))
    ]
    given["index"] = given.get("index") and anchored_index(given["index"])
    regenerates = bool(regenerate or given.get("execute") or given.get("judge"))
    environment = Environment(
        lambda folder: load_settings(folder, given, "memlens"), _announce, regenerates=regenerates
    )
    environment.reads_little = content is not None
    with ExitStack() as stack:
        if against:  # with one thread, since worker processes would run the caller's script again
            environment.against = stack.enter_context(temporary_searcher(against, 1, silent))
        projects = Projects(paths, environment)
        if projects.wants_models:
            projects = projects.with_models(_open_models(projects.settings, stack))
        elif regenerates or given.get("secrets"):
            raise MemlensError("These settings need a model.")
        result = auditing.audit(projects, projects.workspace(content=content))
    # With only comments read, an empty report would pass for a clean one.
    if not (projects.first.searcher or projects.models or result.findings or result.settled):
        raise MemlensError(f"{NO_INDEX} {projects.missing_model}".strip())
    findings = [convert(finding_fields(f), Finding) for f in (*result.findings, *result.settled)]
    summary = " ".join([*headlines(result), result.search_limits, result.last_word])
    summary = f"{summary} {result.missing_model}".strip()
    return Report(findings, result.coverage.code_lines, result.coverage.examined_lines, summary)


def _open_models(settings: Settings, stack: ExitStack) -> Tracer:
    host = stack.enter_context(closing(LocalHost(settings.threads, Urgency.BACKGROUND)))
    tracer = open_models(settings, host, _announce)
    tracer.on_notice = _log.warning
    return tracer


def _announce(rows: list[Row]) -> None:
    _log.warning("Downloading %s.", " and ".join(map(describe_download, rows)))
