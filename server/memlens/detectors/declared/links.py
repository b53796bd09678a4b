"""What a link leads to: which project, and what kind of page."""

import re
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import quote

from memlens.findings.provenance import Source

LINK = re.compile(
    r"(?:https?://|(?<![\w./@-])(?=(?:www\.)?[a-z0-9.-]{2,40}\.(?:com|org|net|io)/\w))"
    r"[^\s<>\"'`\]\[{}|\\]{4,400}"
)
# Posts from before May 2018 are under earlier versions, which ask much the same.
SHARE_ALIKE = "CC-BY-SA-4.0"
STACK_OVERFLOW = "Stack Overflow"
_QUESTION_SITES = {
    "stackoverflow.com": STACK_OVERFLOW,
    "stackexchange.com": "Stack Exchange",
    "superuser.com": "Super User",
    "serverfault.com": "Server Fault",
    "askubuntu.com": "Ask Ubuntu",
    "mathoverflow.net": "MathOverflow",
}
_REPOSITORY = re.compile(
    r"(?P<host>github\.com|raw\.githubusercontent\.com|raw\.github\.com|gitlab\.[\w.]+"
    r"|bitbucket\.org|codeberg\.org|gitee\.com|git\.sr\.ht)/(?P<owner>[\w.~-]+)/(?P<name>[\w.-]+)"
    r"(?:/-)?(?:/(?P<view>[\w.-]+)(?:/(?P<rest>.*))?)?"
)
_PURL_TYPES = {"github": "github", "bitbucket": "bitbucket", "gitlab.com": "gitlab"}
_FILE_VIEWS = ("blob", "tree", "raw", "src", "blame")
_TALK_VIEWS = ("issues", "discussions", "wiki", "releases", "security", "actions")
_CHANGE_VIEWS = ("pull", "pulls", "merge_requests", "pull-requests")
_NPM_NAME = r"(?P<name>(?:@[\w.-]+/)?[\w.-]+)"
# Each is a type of package URL, and the addresses of its packages.
_PACKAGES = [
    (kind, re.compile(pattern))
    for kind, pattern in (
        ("npm", rf"(?:npmjs\.(?:com|org)/package|unpkg\.com|cdn\.jsdelivr\.net/npm)/{_NPM_NAME}"),
        ("npm", rf"esm\.sh/(?:v\d+/)?{_NPM_NAME}"),
        ("pypi", r"pypi\.(?:python\.)?org/(?:project|pypi)/(?P<name>[\w.-]+)"),
        ("cargo", r"(?:crates\.io/crates|docs\.rs(?:/crate)?)/(?P<name>[\w-]+)"),
        ("gem", r"rubygems\.org/gems/(?P<name>[\w.-]+)"),
        ("nuget", r"nuget\.org/packages/(?P<name>[\w.-]+)"),
    )
]
_OTHER_FORGE = re.compile(
    r"(?:code\.google\.com/(?:archive/)?p|sourceforge\.net/p(?:rojects)?|[\w-]+\.googlesource\.com"
    r"|cs\.opensource\.google|launchpad\.net|golang\.org/x)/(?P<name>[\w.-]+)"
)
_SNIPPET_SITE = re.compile(
    r"gist\.|pastebin\.|codepen\.|jsfiddle\.|codesandbox\.|observablehq\.|shadertoy\.|play\."
    r"|code\.activestate\.|codeproject\.|rosettacode\.|(?:git|svn|hg|cvs)(?:web)?\.|\w*source\."
)
_SOURCE_FILE = re.compile(
    r"(?i)\.(?:[ch](?:pp|xx)?|cc|cs|go|java|kt|[mc]?[jt]sx?|py|rb|rs|lua|php|swift|sh|pl)$|/src/"
    r"|_source\.html$"
)
_STANDARD = re.compile(
    r"(?i)(?:^|\.)(?:ietf|rfc-editor|w3|whatwg|unicode|iana|iso|ecma-international|opengroup"
    r"|open-std|csswg|oasis-open|arxiv|doi|acm|ieee|json-schema|example)\.(?:org|com)|^tc39\.es|\bpeps\b"
    r"|\brfc-?\d|\bspec(?:s|ifications?)?\b|\.pdf$|\blicen[cs]es?\b|^localhost"
)
_EXPLANATION = re.compile(
    r"(?i)\b(?:\w*docs?|groups|documentation|developers?|learn|msdn|support|manual|man\d?|reference|api"
    r"|wiki\w*|readthedocs|help|bugs?|bugzilla|issues?|jira|browse|community|forums?)\b"
)


class Page(Enum):
    """What is at the end of a link."""

    CODE = auto()  # a repository, a package, a file or a snippet
    ANSWER = auto()  # on a site of questions and answers
    ARTICLE = auto()  # or any other page
    EXPLANATION = auto()  # a manual, an issue or a proposed change
    STANDARD = auto()  # a specification, a paper or a licence


class Link(NamedTuple):
    """A link, and the origin that it gives."""

    source: Source
    page: Page
    licence: str | None = None  # that its site gives to everything on it


def read_link(written: str) -> Link:
    url = _trimmed(written)
    address = re.split(r"[?#]", url.split("://", 1)[-1], maxsplit=1)[0].removeprefix("www.")
    host = address.partition("/")[0].rpartition("@")[2].lower()
    address = host + address[len(address.partition("/")[0]) :].rstrip("/")
    url = re.sub(r"(?<=://)[^/@]*@", "", url) if "://" in url else f"https://{url}"
    for site, name in _QUESTION_SITES.items():
        if f".{host}".endswith(f".{site}"):
            return Link(Source(name, url=url), Page.ANSWER, SHARE_ALIKE)
    if repository := _REPOSITORY.fullmatch(address):
        return _in_repository(repository, url)
    for kind, pattern in _PACKAGES:
        if package := pattern.match(address):
            purl = f"pkg:{kind}/{quote(package['name'])}"
            is_manual = host == "docs.rs" and not re.search(r"/(src|source)/", address)
            page = Page.EXPLANATION if is_manual else Page.CODE
            return Link(Source(package["name"], purl=purl, url=url), page)
    if hosted := _OTHER_FORGE.match(address):
        page = Page.EXPLANATION if re.search(r"/(issues|bugs|wiki)\b", address) else Page.CODE
        return Link(Source(hosted["name"], url=url), page)
    if host.endswith(".wikipedia.org"):
        return Link(Source("Wikipedia", url=url), Page.EXPLANATION, SHARE_ALIKE)
    # Gists have nothing in common but their host, so each is an origin of its own.
    name = "/".join(address.split("/")[:3]) if host.startswith("gist.") else host
    return Link(Source(name, url=url), _page_at(address))


def _trimmed(written: str) -> str:
    """Leave out the punctuation of the sentence around it."""
    url = written.rstrip(".,;:!?*")
    while url.endswith(")") and url.count(")") > url.count("("):
        url = url[:-1].rstrip(".,;:!?*")
    return url


def _in_repository(match: re.Match[str], url: str) -> Link:
    name, view, rest = match["name"].removesuffix(".git"), match["view"], match["rest"] or ""
    path = None
    if match["host"].startswith("raw."):
        path = rest
    elif view in _FILE_VIEWS:
        path = rest.partition("/")[2]
    kind = next((kind for host, kind in _PURL_TYPES.items() if host in match["host"]), None)
    purl = f"pkg:{kind}/{match['owner']}/{name}".lower() if kind else None
    source = Source(name, purl=purl, path=path or None, url=url)
    is_prose = (path or "").lower().endswith((".md", ".rst", ".adoc"))
    if re.search(r"(?i)\b(?:spec|specs|specification|rfcs?)\b", name):
        return Link(source, Page.STANDARD)
    if is_prose or view in _TALK_VIEWS or view in _CHANGE_VIEWS:
        return Link(source, Page.EXPLANATION)
    return Link(source, Page.CODE)


def _page_at(address: str) -> Page:
    if _SNIPPET_SITE.match(address) or ("/" in address and _SOURCE_FILE.search(address)):
        return Page.CODE
    if _STANDARD.search(address):
        return Page.STANDARD
    return Page.EXPLANATION if _EXPLANATION.search(address) else Page.ARTICLE
