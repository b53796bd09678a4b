"""What each package manager's files say: a project's dependencies, and the user's registries."""

from memlens.packages.ecosystems import cargo, gem, golang, maven, npm_settings, nuget, pip_settings

# For each type of package URL, what gives the registries that the user's own settings name.
USER_REGISTRIES = {
    "pypi": pip_settings.user_registries,
    "npm": npm_settings.user_registries,
    "cargo": cargo.user_registries,
    "gem": gem.user_registries,
    "golang": golang.user_registries,
    "maven": maven.user_registries,
    "nuget": nuget.user_registries,
}
