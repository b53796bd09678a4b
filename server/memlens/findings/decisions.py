"""What a reviewer decided about a finding, and the facts that they corrected."""

import re
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, Literal, TypeVar

from memlens.base.errors import MemlensError
from memlens.findings.copies import Copy
from memlens.findings.declarations import Declaration
from memlens.findings.provenance import Provenance, Source
from memlens.licences.licence import UNKNOWN, Licence
from memlens.source.git import git

P = TypeVar("P", bound=Provenance)
# A `corrected` finding is settled only while the policy allows its licence.
Kind = Literal["accepted", "corrected", "not_a_copy"]
_URL = re.compile(r"https?://(?:[^/@\s]*@)?(?P<host>[\w.:-]+)(?P<path>/[^\s?#]*)?(?:[?#]\S*)?")
# On these, the first two parts of a path name a project.
_FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")


@dataclass(frozen=True)
class Decision:
    """One decision, as a baseline or a comment records it."""

    reason: str
    kind: Kind = "accepted"
    until: date | None = None  # the last day on which it holds
    source: str | None = None  # the true origin, as a package URL or a URL
    licence: str | None = None  # the true licence, as an SPDX expression
    by: str | None = None
    on: str | None = None  # an ISO date
    entry: str | None = None  # the fingerprint of its entry in a baseline
    is_outdated: bool = False  # its code has changed, and only a stricter licence still holds

    @property
    def has_expired(self) -> bool:
        return self.until is not None and self.until < date.today()

    @property
    def is_correction(self) -> bool:
        return bool(self.source or self.licence)

    @property
    def is_about_origin(self) -> bool:
        """Whether it says where code came from, and so suits only a match or a declaration."""
        return self.is_correction or self.kind == "not_a_copy"

    @property
    def signature(self) -> str:
        """Say who made it, when and until when, as far as that is known."""
        parts = ("by", self.by), ("on", self.on), ("until", self.until)
        return " ".join(f"{word} {value}" for word, value in parts if value)

    @property
    def correction(self) -> str:
        """Name what it corrects, as in `licence corrected to MIT`."""
        parts = ("origin", self.source), ("licence", self.licence)
        return ", ".join(f"{what} corrected to {value}" for what, value in parts if value)

    @property
    def fields(self) -> dict[str, Any]:
        fields = {
            "entry": self.entry,
            "decided_by": self.by,
            "decided_on": self.on,
            "until": self.until and self.until.isoformat(),
            "expired": self.has_expired,
            "corrected_source": self.source,
            "corrected_licence": self.licence,
        }
        return {name: value for name, value in fields.items() if value}

    def signed(self, folder: Path) -> "Decision":
        """Add today's date, and the user whom git knows in that folder."""
        return replace(self, by=_git_user(folder), on=date.today().isoformat())

    def after(self, earlier: "Decision | None") -> "Decision":
        """Keep an earlier decision's corrections, except those that this one makes anew."""
        if earlier is None or self.kind == "not_a_copy":
            return self
        source, licence = self.source or earlier.source, self.licence or earlier.licence
        return replace(self, source=source, licence=licence)


def new_decision(
    reason: str,
    *,
    until: str | None = None,
    not_a_copy: bool = False,
    source: str | None = None,
    licence: str | None = None,
) -> Decision:
    """Make a decision from what a user typed, or raise what is wrong with that."""
    kind: Kind = "not_a_copy" if not_a_copy else "accepted"
    if source is not None or licence is not None:
        if not_a_copy:
            raise MemlensError("What is not a copy has no origin or licence to correct.")
        kind = "corrected"
    return Decision(
        reason.strip(),
        kind,
        None if until is None else _day(until),
        None if source is None else _address(source.strip()),
        None if licence is None else spdx_expression(licence.strip()),
    )


def corrected(found: P, decision: Decision) -> P:
    """Put a reviewer's facts in the place of those that were read."""
    if not decision.is_correction:
        return found
    changes: dict[str, Any] = {}
    if isinstance(found, Copy):
        changes["is_similar"] = False  # the reviewer takes it for someone else's code
    elif isinstance(found, Declaration) and (decision.licence or "").lower() == UNKNOWN:
        changes["has_unnamed_terms"] = found.states_terms  # a doubt does not lift what it says
    was = found.licence
    expression = spdx_expression(decision.licence) if decision.licence else was.expression
    where = "a reviewer's correction" if decision.licence else "the source that was first named"
    if not decision.source:
        texts = was.texts if expression == was.expression else list
        return replace(found, licence=Licence(expression, where, was.copyright, texts), **changes)
    changes |= {
        "source": source_at(decision.source),
        "licence": Licence(expression, where, None, list),
    }
    if isinstance(found, Copy):
        changes |= {"others": (found.source, *found.others), "why": "a reviewer named it"}
    return replace(found, **changes)


def source_at(address: str) -> Source:
    """Name the source at a package URL or a URL."""
    if url := _URL.fullmatch(address):
        host, path = url["host"].removeprefix("www."), url["path"] or ""
        parts = path.strip("/").split("/")
        if host in _FORGES and len(parts) >= 2:
            return Source(parts[1].removesuffix(".git"), url=address)
        return Source(host + path.rstrip("/"), url=address)
    from packageurl import PackageURL  # slow to import

    try:
        package = PackageURL.from_string(address)
    except ValueError:
        raise MemlensError(
            f"The source {address!r} is neither a package URL, such as pkg:npm/name@1.0.0, "
            "nor a URL that starts with https://."
        ) from None
    is_scoped = package.namespace and package.type in ("npm", "golang")
    name = f"{package.namespace}/{package.name}" if is_scoped else package.name
    return Source(name, package.version, package.to_string())


def spdx_expression(written: str) -> str:
    """Spell a licence as SPDX does, or raise that it is none."""
    from memlens.licences.expressions import as_spdx  # slow to import

    if expression := UNKNOWN if written.lower() == UNKNOWN else as_spdx(written):
        return expression
    raise MemlensError(
        f'The licence {written!r} is not an SPDX expression, such as MIT or "MIT OR Apache-2.0".'
    )


def _address(written: str) -> str:
    source_at(written)
    if re.match(r"https?://[^/]*@", written):
        raise MemlensError("The source's URL has a user or a password, which would be published.")
    return written


def _day(written: str) -> date:
    try:
        return date.fromisoformat(written.strip())
    except ValueError:
        raise MemlensError(f"{written!r} is not a date like 2030-12-31.") from None


def _git_user(folder: Path) -> str | None:
    # git has no identity to give where only a name is set.
    for question in (("var", "GIT_AUTHOR_IDENT"), ("config", "user.name")):
        try:
            answer = git(folder, *question).decode(errors="replace").strip()
        except MemlensError:
            continue
        return re.sub(r"(?<=>) \d+ [-+]\d{4}$", "", answer)  # an identity ends with the time
    return None
