"""The package URL of a repository on a well-known public forge."""

import re

from packageurl import PackageURL

# An address on the web or for git, and the path in it. Each of these forges is a type of purl.
_ADDRESS = re.compile(
    r"(?:[\w+]+://)?(?:[^/@]+@)?(?:www\.)?(github(?=\.com)|gitlab(?=\.com)|bitbucket(?=\.org))"
    r"\.(?:com|org)(?::\d+/|[:/])/*([\w.-]+(?:/[\w.-]+)+)",
    re.IGNORECASE,
)


def forge_purl(address: str) -> PackageURL | None:
    """Give a repository's package URL, without a version, or None if it is kept elsewhere."""
    if not (match := _ADDRESS.match(address)):
        return None
    forge, parts = match[1].lower(), match[2].partition("/-/")[0].split("/")
    *owners, name = parts if forge == "gitlab" else parts[:2]  # only GitLab has subgroups
    name = name.removesuffix(".git")
    return PackageURL(forge, "/".join(owners), name) if owners and name else None
