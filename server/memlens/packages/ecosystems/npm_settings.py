"""The registries that the settings of npm, Yarn and Bun name: the user's, and a project's."""

import os
import re
from pathlib import Path

from memlens.packages.ecosystems.common import existing, settings_near, text_of, toml_of, yaml_of

_SETTINGS_FILES = (".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml")
# `registry=URL` and `@scope:registry=URL`, or the same as .yarnrc spells them.
_REGISTRY_SETTING = re.compile(
    r"""^[ \t]*"?(?:--(?:install\.)?)?(?:(@[^:\s]+):)?registry"?[ \t=]+["']?([^\s"']+)""",
    re.MULTILINE,
)

# The URL of each scope's registry. The empty scope stands for all other packages.
_Registries = dict[str, str]


def user_registry(scope: str | None) -> str | None:
    """Only the user's own settings count. A project's .npmrc must not choose a host."""
    settings = _user_settings()
    found = (registries[key] for key in (scope, "") for registries in settings if key in registries)
    return next(found, None)


def user_registries() -> list[str]:
    return [url for registries in _user_settings() for url in registries.values()]


def user_npmrc() -> Path:
    named = os.environ.get("npm_config_userconfig") or os.environ.get("NPM_CONFIG_USERCONFIG")  # noqa: SIM112
    return Path(named or Path.home() / ".npmrc")


def _user_settings() -> list[_Registries]:
    variables = {name.lower(): value for name, value in os.environ.items() if value}
    pattern = re.compile(r"(?:npm_config_(?:(@.+):)?|yarn_|yarn_npm_)registry(?:_server)?")
    matches = ((pattern.fullmatch(name), value) for name, value in variables.items())
    from_variables = {match[1] or "": value for match, value in matches if match}
    if "npm_config_registry" in variables:
        from_variables[""] = variables["npm_config_registry"]
    files = existing(user_npmrc(), Path.home() / ".yarnrc", Path.home() / ".yarnrc.yml")
    from_files = (
        {scope: os.path.expandvars(url) for scope, url in _registries_in(file).items()}
        for file in files
    )
    return [from_variables, *from_files]


def _registries_in(file: Path) -> _Registries:
    if file.suffix == ".yml":
        settings = yaml_of(file)
        scopes = {f"@{name}": scope for name, scope in settings.get("npmScopes", {}).items()}
        urls = {
            name: part.get("npmRegistryServer") for name, part in (scopes | {"": settings}).items()
        }
    elif file.suffix == ".toml":
        install = toml_of(file).get("install", {})
        urls = {f"@{name.lstrip('@')}": url for name, url in install.get("scopes", {}).items()}
        urls[""] = install.get("registry")
        urls = {
            name: url.get("url") if isinstance(url, dict) else url for name, url in urls.items()
        }
    else:
        urls = dict(_REGISTRY_SETTING.findall(text_of(file)))
    return {scope: url for scope, url in urls.items() if url}


def project_settings(file: Path) -> list[_Registries]:
    """Give those that apply to a file, the nearest first."""
    return [*map(_registries_in, settings_near(file, *_SETTINGS_FILES))]
