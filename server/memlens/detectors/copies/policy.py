"""Whether a copy's licence is allowed: by the policy, or else by the project's own licence."""

import re
from fnmatch import fnmatchcase

from memlens.base.errors import MemlensError
from memlens.config.settings import Licences
from memlens.findings.copies import CONFLICTING, UNKNOWN, Ruling
from memlens.index import notices, terms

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
    def __init__(self, licences: Licences) -> None:
        self.is_stated = licences != Licences()
        self._allow = None if licences.allow is None else [*map(_pattern, licences.allow)]
        self._deny = [*map(_pattern, licences.deny)]

    def rule(self, expression: str, project: str | None) -> Ruling:
        """One way to meet an expression is enough, and the mildest is taken."""

        def allows(name: str) -> bool:
            return self._allows(name) if self.is_stated else _suits(name, project)

        every = sorted(terms.choices(expression), key=lambda own: max(map(terms.strictness, own)))
        chosen = next((choice for choice in every if all(map(allows, choice))), None)
        if self.is_stated:
            why = f"Your policy {'allows' if chosen else 'does not allow'} it."
        elif project and expression not in (UNKNOWN, CONFLICTING):
            why = f"It {'suits' if chosen else 'does not suit'} this project's licence, {project}."
        else:
            why = ""
        names = chosen or every[0]
        return Ruling(bool(chosen), why, terms.obligation(names), tuple(names))

    def _allows(self, name: str) -> bool:
        if name.lower() in (self._allow or ()) and not _is_among(name, self._deny, exactly=True):
            return True  # a name outweighs a wildcard
        if name in (UNKNOWN, CONFLICTING) or _is_among(name, self._deny):
            return False
        return self._allow is None or any(
            _is_among(own, self._allow) and not _is_among(own, self._deny)
            for own in (name, *_versions(name))
        )


def _is_among(name: str, patterns: list[str], *, exactly: bool = False) -> bool:
    if exactly:
        return name.lower() in patterns
    spellings = name.lower(), terms.without_exception(name).lower()
    return any(fnmatchcase(own, pattern) for own in spellings for pattern in patterns)


def _pattern(written: str) -> str:
    """Refuse what matches no licence, as a misspelling would deny nothing in silence."""
    if re.fullmatch(r"(?i)(A|L|)GPL-\d\.\d", written):  # SPDX's older name for both variants
        written += "-*"
    pattern = (written if "*" in written else notices.as_spdx(written) or written).lower()
    known = (name.lower() for name in (*terms.categories(), UNKNOWN, CONFLICTING))
    is_known = any(fnmatchcase(name, pattern.partition(" with ")[0]) for name in known)
    if not is_known and not re.fullmatch(r"licenseref-\S+", pattern):
        raise MemlensError(
            f"[licences] has {written!r}, which matches no SPDX id. "
            'Write one id, or a pattern such as "GPL-*", in each entry.'
        )
    return pattern


def _versions(name: str) -> list[str]:
    """List the GNU licences that a user of this one may choose."""
    if not (gnu := _GNU.fullmatch(terms.without_exception(name))):
        return []
    kind, own, variant = gnu.groups()
    open_to = (v for v in _VERSIONS[kind] if v == own or (v > own and variant == "or-later"))
    return [f"{kind}-{version}-only" for version in open_to]


def _suits(name: str, project: str | None) -> bool:
    """A project that offers a choice of licences must be able to offer each."""
    if notices.is_permissive(name) or not project:
        return notices.is_permissive(name)
    own = {_plain(one) for one in (name, *_versions(name))}
    own |= {other for one in own for other in _PASSES_INTO.get(one, ())}
    is_open = terms.categories().get(terms.without_exception(name), "").startswith("Copyleft")
    return is_open and all(own & set(map(_plain, choice)) for choice in terms.choices(project))


def _plain(name: str) -> str:
    return terms.without_exception(name).removesuffix("-only").removesuffix("-or-later")
