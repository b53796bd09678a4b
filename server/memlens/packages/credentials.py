"""The user's own credentials for registries. Each goes only to the host that it is for.

None comes from a project's files, and none is put in a message or a package URL.
"""

import base64
import netrc
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from memlens.packages.ecosystems import (
    USER_REGISTRIES,
    cargo,
    maven,
    npm_settings,
    nuget,
    pip_settings,
)
from memlens.packages.ecosystems.common import (
    BAD_SETTINGS,
    Login,
    existing,
    text_of,
    toml_of,
    xml_of,
    yaml_of,
)
from memlens.source.manifests import MALFORMED

_DEFAULT_PORTS = {"https": 443, "http": 80}
_NPM_SETTING = re.compile(r"(//.+?)/?:(_authtoken|_auth|username|_password)", re.IGNORECASE)


class _Credential(NamedTuple):
    """An Authorization header, and the address that it is for."""

    url: str  # with no scheme, it is for https, and for a registry that the user names with http
    header: str
    is_for_whole_host: bool = True  # a registry often keeps its files beside its index


class Credentials:
    """What the user's package managers would log in with."""

    def __init__(self) -> None:
        self.unreadable: list[str] = []  # names of settings. The cause might quote a secret.
        self._credentials: list[_Credential] = []
        self._registries: list[str] = []
        self._netrc: dict[str, tuple[str, str, str]] = {}
        for kind in USER_REGISTRIES:
            try:
                self._registries += (u.removeprefix(cargo.SPARSE) for u in USER_REGISTRIES[kind]())
                self._credentials += _READERS[kind]() if kind in _READERS else ()
            except (*MALFORMED, *BAD_SETTINGS):
                self.unreadable.append(kind)
        self._credentials += filter(None, map(_in_url, self._registries))
        default = existing(Path.home() / ".netrc", Path.home() / "_netrc")[:1]
        try:
            for file in existing(Path(os.environ["NETRC"])) if "NETRC" in os.environ else default:
                self._netrc = netrc.netrc(file).hosts
        except (netrc.NetrcParseError, OSError, ValueError):
            self.unreadable.append(".netrc")

    def header_for(self, url: str) -> str | None:
        """Give the Authorization header for a request. The longest matching path decides."""
        scheme, host, _ = origin = _origin(url)
        # A redirect or a registry's own links must not move a password to plain http.
        if scheme != "https" and origin not in map(_origin, self._registries):
            return None
        path, ranked = urlsplit(url).path + "/", []
        for credential in self._credentials:
            address = credential.url
            if address.startswith("//"):
                address = f"{scheme}:{address}"
            if _origin(address) == origin:
                folder = urlsplit(address).path.rstrip("/") + "/"
                if path.startswith(folder):
                    ranked.append((len(folder), credential.header))
                elif credential.is_for_whole_host:
                    ranked.append((0, credential.header))
        # A `default` entry is for no host in particular, and so is never sent.
        if host in self._netrc and host != "default":
            login, _, password = self._netrc[host]
            ranked.append((-1, _basic(login, password)))
        # The HTTP library would quote a header that it refuses.
        usable = [item for item in ranked if item[1].isascii() and item[1].isprintable()]
        return max(usable, key=lambda item: item[0])[1].strip() if usable else None


def _origin(url: str) -> tuple[str, str, int | None]:
    try:
        parts = urlsplit(url)
        return parts.scheme, parts.hostname or "", parts.port or _DEFAULT_PORTS.get(parts.scheme)
    except ValueError:
        return "", "", None


def _basic(user: str, password: str) -> str:
    return f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"


def _in_url(url: str) -> _Credential | None:
    if not (match := re.match(r"\w+://([^/:]*)(?::([^/]*))?@", url)):
        return None
    return _Credential(url, _basic(unquote(match[1]), unquote(match[2] or "")))


def _from_logins(read: Callable[[], Iterator[Login]]) -> Callable[[], Iterator[_Credential]]:
    return lambda: (_Credential(url, _basic(user, password)) for url, user, password in read())


def _npm() -> Iterator[_Credential]:
    settings: list[tuple[str, str]] = []
    for file in existing(npm_settings.user_npmrc()):
        settings += re.findall(r"^[ \t]*(//[^=\s]+)[ \t]*=(.*)", text_of(file), re.MULTILINE)
    settings += ((name.removeprefix("npm_config_"), value) for name, value in os.environ.items())
    by_address: dict[str, dict[str, str]] = {}
    for name, value in settings:
        if match := _NPM_SETTING.fullmatch(name):
            fields = by_address.setdefault(match[1], {})
            fields[match[2].lower()] = os.path.expandvars(value.strip().strip("\"'"))
    for address, fields in by_address.items():
        if "_authtoken" in fields:
            yield _Credential(address, f"Bearer {fields['_authtoken']}", False)
        elif "_auth" in fields:
            yield _Credential(address, f"Basic {fields['_auth']}", False)
        elif fields.keys() >= {"username", "_password"}:
            password = base64.b64decode(fields["_password"]).decode()
            yield _Credential(address, _basic(fields["username"], password), False)
    for yarn in map(yaml_of, existing(Path.home() / ".yarnrc.yml")):
        parts = [
            (p.get("npmRegistryServer"), p) for p in (yarn, *yarn.get("npmScopes", {}).values())
        ]
        for url, part in (*parts, *yarn.get("npmRegistries", {}).items()):
            if url and (token := part.get("npmAuthToken")):
                yield _Credential(url, f"Bearer {os.path.expandvars(token)}", False)


def _cargo() -> Iterator[_Credential]:
    """The token for the public registry is for publishing, and is never sent."""
    home, tokens = cargo.home(), {}
    for file in existing(home / "config.toml", home / "credentials", home / "credentials.toml"):
        for name, entry in toml_of(file).get("registries", {}).items():
            if "token" in entry:
                tokens[cargo.variable_name(name)] = entry["token"]
    for name, url in cargo.named_registries().items():
        if token := os.environ.get(f"CARGO_REGISTRIES_{name}_TOKEN") or tokens.get(name):
            yield _Credential(url.removeprefix(cargo.SPARSE), token)


def _nuget() -> Iterator[Login]:
    settings = [*map(xml_of, nuget.user_files())]
    feeds = nuget.feeds_in(settings)
    for source in (s for root in settings for s in root.iterfind("packageSourceCredentials/*")):
        fields = {e.get("key", "").lower(): e.get("value", "") for e in source}
        url = feeds.get(source.tag.replace("_x0020_", " "))
        if url and "cleartextpassword" in fields:
            user, password = (
                re.sub(r"%(\w+)%", lambda m: os.environ.get(m[1], m[0]), fields.get(key, ""))
                for key in ("username", "cleartextpassword")
            )
            yield Login(url, user, password)


_READERS = {
    "npm": _npm,
    "cargo": _cargo,
    "pypi": _from_logins(pip_settings.user_logins),
    "maven": _from_logins(maven.user_logins),
    "nuget": _from_logins(_nuget),
}
