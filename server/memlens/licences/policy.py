"""Whether a copy's licence is allowed: by the policy, or else by the project's own licence."""

import re
from fnmatch import fnmatchcase

from memlens.base.errors import MemlensError
from memlens.config.settings import Licences
from memlens.licences.catalog import listed
from memlens.licences.expressions import as_spdx, choices, without_exception, without_variant
from memlens.licences.licence import CONFLICTING, UNKNOWN, Ruling
from memlens.licences.obligations import Strictness, is_stricter, obligation, strictness

_GNU = re.compile(r"((?:A|L|)GPL)-(\d\.\d)-(only|or-later)")
_VERSIONS = {"GPL": ("1.0", "2.0", "3.0"), "LGPL": ("2.0", "2.1", "3.0"), "AGPL": ("1.0", "3.0")}
# The other licences under which each lets its code be passed on, by their own texts.
_PASSES_INTO = {
    "GPL-3.0": ("AGPL-3.0",),
    "LGPL-2.0": ("GPL-2.0", "GPL-3.0", "AGPL-3.0"),
    "LGPL-2.1": ("GPL-2.0", "GPL-3.0", "AGPL-3.0"),
    "LGPL-3.0": ("GPL-3.0", "AGPL-3.0"),
    "MPL-2.0": ("GPL-2.0", "GPL-3.0", "LGPL-2.1", "LGPL-3.0", "AGPL-3.0"),
}


class Policy:
    """`allow` takes the place of the default, and `deny` narrows either."""

    def __init__(self, licences: Licences) -> None:
        self._allow = None if licences.allow is None else [*map(_pattern, licences.allow)]
        self._deny = [*map(_pattern, licences.deny)]

    def rule(self, expression: str, project: str | None) -> Ruling:
        """One way to meet an expression is enough, and the mildest is taken."""
        ways = sorted(choices(expression), key=lambda way: max(map(strictness, way)))
        allowed = [way for way in ways if all(self._allows(name, project) for name in way)]
        names = (allowed or ways)[0]
        is_denied = not allowed and any(_is_among(name, self._deny) for name in names)
        if self._allow is not None or is_denied:
            why = f"Your policy {'allows' if allowed else 'does not allow'} it."
        elif project and expression not in (UNKNOWN, CONFLICTING):
            why = f"It {'suits' if allowed else 'does not suit'} this project's licence, {project}."
        else:
            why = ""
        return Ruling(bool(allowed), why, obligation(names), tuple(names))

    def is_stricter(self, project: str | None, expression: str, earlier: str) -> bool:
        """Whether a licence asks for more than an earlier one, or is denied where that was not."""
        was_allowed = self.rule(earlier, project).is_allowed
        is_denied_now = was_allowed and not self.rule(expression, project).is_allowed
        return is_denied_now or is_stricter(expression, earlier)

    def _allows(self, name: str, project: str | None) -> bool:
        if name.lower() in (self._allow or ()) and name.lower() not in self._deny:
            return True  # a name outweighs a wildcard
        if name in (UNKNOWN, CONFLICTING) or _is_among(name, self._deny):
            return False
        versions = _versions(name)
        open_versions = [version for version in versions if not _is_among(version, self._deny)]
        if versions and not open_versions:
            return False
        if self._allow is None:
            return _suits(name, open_versions, project)
        return any(_is_among(spelling, self._allow) for spelling in (name, *open_versions))


def _is_among(name: str, patterns: list[str]) -> bool:
    spellings = name.lower(), without_exception(name).lower().removesuffix("+")
    return any(fnmatchcase(spelling, pattern) for spelling in spellings for pattern in patterns)


def _pattern(written: str) -> str:
    """Refuse what matches no licence, as a misspelling would deny nothing in silence."""
    if re.fullmatch(r"(?i)(A?GPL|LGPL|GFDL)-\d\.\d", written):  # SPDX's older name for all variants
        written += "-*"
    pattern = (written if "*" in written else as_spdx(written) or written).lower()
    licence = pattern.partition(" with ")[0].removesuffix("+")
    is_known = any(fnmatchcase(name.lower(), licence) for name in (*listed(), UNKNOWN, CONFLICTING))
    is_one_id = not re.search(r" (and|or) ", pattern)
    if not is_one_id or not (is_known or re.fullmatch(r"licenseref-\S+", licence)):
        raise MemlensError(
            f"[licences] has {written!r}, which matches no SPDX id. "
            'Write one id, or a pattern such as "GPL-*", in each entry.'
        )
    return pattern


def _versions(name: str) -> list[str]:
    """List the GNU licences that a user of this one may choose."""
    if not (gnu := _GNU.fullmatch(without_exception(name))):
        return []
    family, first, variant = gnu.groups()
    versions = [v for v in _VERSIONS[family] if v >= first] if variant == "or-later" else [first]
    return [f"{family}-{version}-only" for version in versions]


def _suits(name: str, versions: list[str], project: str | None) -> bool:
    """A project that offers a choice of licences must be able to offer each."""
    if strictness(name) <= Strictness.PERMISSIVE:
        return True
    # Two projects' unnamed copyleft terms are not the same licence.
    if not project or strictness(name) == Strictness.RESTRICTED or "other-copyleft" in name:
        return False
    offered = {without_variant(version) for version in versions or [name]}
    offered |= {other for licence in offered for other in _PASSES_INTO.get(licence, ())}
    return all(offered & set(map(without_variant, way)) for way in choices(project))
