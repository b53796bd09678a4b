"""Whether the words after "copied from" name another project, or only something in this one."""

import re
import sys
from collections.abc import Callable
from itertools import pairwise, takewhile
from typing import NamedTuple

from memlens.detectors.declared.links import LINK, STACK_OVERFLOW
from memlens.findings.provenance import Source

# So many words are read for a name.
_MAX_WORDS = 9
# A name further on is no longer what a verb is about.
_MAX_WORDS_TO_NAME = 4
_LEAD_IN = re.compile(
    r"(?i)(?:(?:the|an?|some|parts? of|portions? of|that of|those (?:of|in)|original|old|older"
    r"|private|excellent|great|upstream|official|similar|equivalent|corresponding|public.domain"
    r"|from|actual|now|obsolete|(?:[a-z]+ (?=logic|script|code by|code from))?"
    r"(?:code|logic|implementation|version|one|work|tests?|script|software)"
    r"(?: found| used| written| developed| originally \w+)? (?:in|from|of|by|at|with)"
    r"|[\w.-]+[ -]licen[cs]ed) ){0,5}"
)
_STANDARD_LIBRARY = re.compile(
    r"(?i)\b(?:standard[ -]lib(?:rary)?|std ?lib|libstd|libcore|std(?=$|[ .,;)]|::|:$|: |'s))"
    r"(?![\w.]*\.h)|(?<!:)\b(?:core|alloc)(?=::)|\bJDK(?= \d|$)"
)
_QUESTION_SITE = re.compile(r"(?i:stack ?(?:overflow|exchange))\b|SO\b")
_WORD = re.compile(r"""[`"'\[(<]*+([@.]?\w[\w./:#+@-]*+(?:\(\))?)[`"'\])>}]*+('s|’s)?([,;:)]*+)""")  # noqa: RUF001
_INITIAL = re.compile(r"[A-Z]\.")
_PROJECT_NOUN = re.compile(
    r"(?i)(?:project|library|lib|package|crate|gem|framework|repo|repository|codebase|plugin"
    r"|sources|kernel|distribution|toolkit|compiler)"
)
_CODE_NOUN = re.compile(r"(?i)(?:code|implementation|source|module|tests?)")
_MARKUP = re.compile(r"\{@(?:link|code) |<see cref=|(?<!\S):\w+:|</?(?:c|code)>")
# As in "kiln 1.8" and "kiln2.7".
_RELEASE = re.compile(r"(?!version)[A-Za-z][A-Za-z]+(?:-[a-z]+)*(?:[ -]?v?\d+\.\d| [0-9a-f]{40})")
_QUALITY = re.compile(r".+-(?:only|specific|based|style|like|level|side|provided|supplied|defined)")
_SETTINGS_FILE = re.compile(r"(?i)conf|settings|\.(?:json|ya?ml|toml)$")
_VERSION = re.compile(r"v?\d[\d.]*")
_DOCUMENT = re.compile(
    r"(?i)(?:rfc\W*\d*|pep\W*\d*|iso\W*\d*|ieee|spec|specs|specification|standard|paper|book"
    r"|docs?|documentation|manual|section|chapter|table|figure|appendix|issue|pr|bug|ticket"
    r"|draft|protocol|format|idea|ideas|suggestion|report|feedback|algorithm|wikipedia|commit"
    r"|theorem|lemma|equation|eqn?|alg|formula|guide|article|page|et|gh-\d+|draft-\S+)"
)
# Where data comes from at run time, and where else in a project code may be.
_COMMON_WORDS = {
    *("a", "above", "additional", "all", "an", "another", "any", "argument", "arguments", "array"),
    *("base", "before", "below", "both", "buffer", "cache", "caller", "child", "class", "client"),
    *("code", "config", "configuration", "context", "current", "data", "database", "default"),
    *("destination", "different", "disk", "each", "earlier", "either", "elsewhere", "environment"),
    *("example", "examples", "existing", "external", "file", "files", "first", "function"),
    *("header", "here", "host", "how", "if", "in", "index", "input", "inside", "internal", "it"),
    *("its", "last", "left", "list", "local", "main", "master", "memory", "method", "module"),
    *("multiple", "my", "native", "network", "new", "next", "object", "of", "on", "one"),
    *("origin", "lib", "help"),
    *("original", "other", "others", "our", "output", "outside", "own", "parent", "place"),
    *("previous", "private", "project", "remote", "request", "response", "right", "root", "same"),
    *("scratch", "self", "server", "settings", "some", "somewhere", "source", "src", "stack"),
    *("standard", "stream", "string", "system", "target", "template", "test", "tests", "that"),
    *("the", "their", "them", "there", "these", "this", "those", "to", "top", "two", "type"),
    *("upstream", "user", "value", "various", "what", "when", "where", "whether", "which", "with"),
    *("within", "your"),
}
_LINKING_WORDS = {
    *("and", "as", "at", "because", "but", "by", "for", "so", "since", "to", "under", "v"),
    *("which", "with"),
}
_AT_RUN_TIME = {
    *("state", "props", "context", "config", "settings", "options", "object", "instance", "data"),
    *("metadata", "request", "response", "stdin", "stdout", "userspace", "storage", "events"),
    *("version", "versions", "headers", "point", "perspective", "side"),
    *("queue", "queues", "pool", "thread", "threads", "worker", "workers", "socket", "channel"),
    *("heap", "payload", "message", "session", "env", "args", "params", "clipboard", "cookie"),
    *("body", "url", "query", "row", "peer", "sender", "freelist", "registry", "schema", "db"),
}
# As in "taken from the appropriate language module".
_CHOSEN_AT_RUN_TIME = {
    *("active", "appropriate", "chosen", "configured", "enclosing", "given", "respective"),
    *("selected", "specified", "supplied"),
}
# The origin is named before any of these.
_CLAUSE_STARTS = {
    *("above", "and", "as", "because", "below", "but", "if", "into", "our", "since", "so", "that"),
    *("this", "to", "when", "where", "which", "while", "with"),
}
_FRAMEWORK = re.compile(r"(?i)^ (?:framework|project|library)\b")
_HERE = {"previous", "earlier", "old", "other", "existing", "current", "same", "parent", "base"}
_INFLECTED = re.compile(r"[a-z]{3,}(?:ed|ing|ures|ions|ents|ers|ly)")
# A project may have parts of these kinds.
_INNER_NOUNS = ("package", "crate", "plugin", "lib", "compiler", "sources")
_PLATFORM_PACKAGES = {"java": "Java", "javax": "Java", "System": ".NET"}
_GO_PACKAGES = frozenset(
    ("bufio", "bytes", "filepath", "fmt", "httputil", "ioutil", "slices", "strconv", "strings")
)
_LANGUAGES = frozenset(("c", "c++", "c#", "js", "javascript", "typescript", "ts", "coffeescript"))
_NO_NAMES = _COMMON_WORDS | _LANGUAGES
_NO_STRANGERS = _NO_NAMES | _HERE | _AT_RUN_TIME
_FILE = re.compile(r"(?i).+\.(?:[ch](?:pp)?|cc|cs|go|java|[mc]?[jt]sx?|py|rb|rs|json|ya?ml|toml)")
_SYMBOL = re.compile(
    r"_|::|#\w|\(\)|\w\.[A-Za-z]|^[a-z]{3,}[A-Z][a-z]|(?:[A-Z]+[a-z]+){3}|^Test[A-Z]"
)


class Surroundings(NamedTuple):
    """What a comment's words may refer to without leaving the project."""

    language: str  # its title
    is_own: Callable[[str], bool]  # whether a name is the project's
    is_own_file: Callable[[str], bool]
    is_own_folder: Callable[[str], bool]
    is_own_person: Callable[[str], bool]
    is_own_site: Callable[[Source], bool]
    is_in_code: Callable[[str], bool]  # whether the file uses it, other than in an import
    is_dependency: Callable[[str], bool]
    is_defined: Callable[[str], bool]  # whether it is a path or a symbol elsewhere in the project
    is_dedication_usual: Callable[[], bool]  # whether the project's own headers here have one

    def has(self, name: str) -> bool:
        return self.is_own(name) or self.is_own_file(name) or self.is_own_folder(name)


class Name(NamedTuple):
    """Another project, as a comment calls it."""

    text: str
    is_certain: bool  # the words say that it is a project or has code, as "Kiln's parser" does
    is_an_adjective: bool = False  # as in "Newton iteration"


class _Word(NamedTuple):
    text: str
    is_possessive: bool
    is_last: bool  # of its clause


def project_named(text: str, around: Surroundings) -> Name | None:
    """Read the project that a text begins with."""
    rest = _LEAD_IN.sub("", text.lstrip(": "), count=1)
    rest = _MARKUP.sub("", rest)
    # In "an implementation by Ada Marsh", the article is not the name's.
    follows_by = text.removesuffix(rest).endswith(" by ") and rest[:1].isupper()
    has_article = text.lower().lstrip(": ").startswith(("the ", "a ", "an ")) and not follows_by
    if _QUESTION_SITE.match(rest):
        return Name(STACK_OVERFLOW, is_certain=True)
    words = _words(rest)
    if not words:
        return None
    if _STANDARD_LIBRARY.search(" ".join(word.text for word in words[:3])):
        is_named = words[0].text[0].isupper() and not _STANDARD_LIBRARY.match(rest)
        return Name(f"{words[0].text if is_named else around.language} standard library", True)
    name = _name_at(words, around, has_article=has_article)
    if name and re.search(
        r"(?i)\b(?:code|implementation|script|software)\b", text[: len(text) - len(rest)]
    ):
        return name._replace(is_certain=True)
    if name or _is_a_document(words[:3]):
        return name
    # As in "parse_flags() in Kiln".
    for at, word in enumerate(words[1:4], start=2):
        is_of_code = _SYMBOL.search(words[0].text) or _FILE.fullmatch(words[0].text)
        if word.text in ("in", "of", "from") and is_of_code:
            later = [word for word in words[at:] if word.text != "the"]
            return _name_at(later, around, has_article=True) if later else None
    return None


def project_among(text: str, around: Surroundings) -> Name | None:
    """Find the first word of a clause that is a name, and not of anything in this project."""
    words = _words(_MARKUP.sub("", LINK.split(text, maxsplit=1)[0]))
    end = _Word("", is_possessive=False, is_last=True)
    for at, (word, following) in enumerate(pairwise([*words, end])):
        if word.text in _CLAUSE_STARTS or _DOCUMENT.fullmatch(word.text):
            return None
        if word.text in _CHOSEN_AT_RUN_TIME:
            return None
        if around.is_own(word.text) or _DOCUMENT.fullmatch(following.text):
            return None
        if _STANDARD_LIBRARY.match(f"{word.text} {following.text}"):
            return Name(f"{around.language} standard library", is_certain=True)
        if name := _stranger(word, following.text, around):
            is_a_person = at > 0 and words[at - 1].text == "by" and name.text == word.text
            if is_a_person:
                return name._replace(text=" ".join(part.text for part in _one_name(words[at:])))
            return name
    return None


def outside_origin(text: str, around: Surroundings) -> str | None:
    """Name what a clause speaks of, unless it is the project's, a document or a run-time thing."""
    words = _words(_MARKUP.sub("", _LEAD_IN.sub("", text.lstrip(": "), count=1)))
    clause = [*takewhile(lambda word: word.text not in _CLAUSE_STARTS | _LINKING_WORDS, words)]
    if not clause or _is_a_document(clause):
        return None
    names: list[str] = []
    is_described = len(clause) > 1 or text.lower().startswith(("the ", "a ", "an "))
    for at, (word, is_possessive, _) in enumerate(clause):
        is_plain = word.isalpha() and word.islower()
        if word.lower() in _AT_RUN_TIME or word.lower() in _HERE or around.is_own(word):
            return None
        if (is_plain or _PROJECT_NOUN.fullmatch(word)) and is_described:
            continue
        if word.lower() in _NO_NAMES or _SETTINGS_FILE.search(word):
            return None
        is_a_project = is_possessive or _FRAMEWORK.search(text.partition(word)[2])
        if not is_a_project and _is_within_the_project(word, around):
            return None
        is_a_quality = _QUALITY.fullmatch(word) or _INFLECTED.fullmatch(word)
        if at < _MAX_WORDS_TO_NAME and word[0].isalpha() and not is_a_quality:
            names.append(word)
    # A symbol alone may be one that the project had once.
    if names and all(_SYMBOL.search(name) and name.isidentifier() for name in names):
        return None
    return names[0] if names else ""


def _is_within_the_project(word: str, around: Surroundings) -> bool:
    parts = re.findall(r"[\w-]+", word.rpartition(".")[0] if _FILE.fullmatch(word) else word)
    if len(parts) > 2 or "/" in word:
        # Two projects' paths may begin alike, and end alike.
        return all(map(around.has, parts[-2:])) or any(map(around.is_own, parts))
    return any(around.has(p) or around.is_in_code(p) or around.is_defined(p) for p in parts)


def _stranger(word: _Word, following: str, around: Surroundings) -> Name | None:
    """Judge one word, by its shape and the word after it."""
    text = word.text
    head, *members = re.split(r"\.|::|#|/", text)
    if _FILE.fullmatch(text):
        is_own = around.is_own_file(text.rpartition("/")[2].partition(".")[0])
        return None if is_own or _SETTINGS_FILE.search(text) else Name(text, is_certain=True)
    if not head[:1].isalpha() or head.lower() in _NO_STRANGERS:
        return None
    if _RELEASE.match(f"{text} {following}"):
        return Name(head.rstrip("0123456789-"), is_certain=True)
    if around.language == "Python" and head in sys.stdlib_module_names and members:
        # What is public, as os.environ is, may be read at run time.
        return Name("Python standard library", is_certain=len(members) > 1 or "._" in text)
    if around.language == "Go" and head in _GO_PACKAGES and members and not around.has(head):
        return Name("Go standard library", is_certain=False)
    if around.has(head) or (around.is_in_code(head) and not word.is_possessive):
        return None
    if following == "module" or _PROJECT_NOUN.fullmatch(following):
        return Name(text, is_certain=True)
    if members:
        is_own = any(map(around.is_own, members)) or around.is_own_file(members[-1])
        return None if is_own else Name(text, is_certain=False)
    if following in _AT_RUN_TIME or _QUALITY.fullmatch(text):
        return None
    if around.is_dependency(text):
        return Name(text, is_certain=following in {"", "source", *_CLAUSE_STARTS})
    is_proper = text[0].isupper() and not _SYMBOL.search(text)
    is_proper = is_proper and (word.is_possessive or not text.isupper())
    return Name(text, is_certain=False) if is_proper else None


def _words(text: str) -> list[_Word]:
    words: list[_Word] = []
    for piece in text.split()[:_MAX_WORDS]:
        match = _WORD.match(piece)
        if not match or (words and piece.startswith("(")):
            break
        word = match[1].rstrip(".:")
        # A quotation mark that closes takes the apostrophe of a possessive with it.
        is_possessive = bool(match[2]) or piece.rstrip(".,").endswith("'s")
        if words and _INITIAL.fullmatch(piece):
            word = piece
        words.append(_Word(word, is_possessive, bool(match[3]) or word != match[1]))
        if words[-1].is_last:
            break
    return words


def _is_a_document(words: list[_Word]) -> bool:
    return any(_DOCUMENT.fullmatch(word.text) for word in words)


def _name_at(words: list[_Word], around: Surroundings, *, has_article: bool) -> Name | None:
    length = len(_one_name(words))
    first, name = words[0].text, " ".join(word.text for word in words[:length])
    following = [word.text for word in words[length : length + 2]]
    if _is_a_document(words[: length + 1]) or name.lower() in _NO_NAMES:
        return None
    if _QUALITY.fullmatch(first):
        return None
    if around.is_own(first) or not re.match(r"@?[^\W\d]..|\.[A-Z]|[A-Z][a-z]|V8", first):
        return None
    if following and _PROJECT_NOUN.fullmatch(following[0]):
        is_inner = following[0] in _INNER_NOUNS and around.has(first)
        return None if is_inner else Name(name, is_certain=True)
    is_script = first.endswith(".js") and first[0].isupper() and "/" not in first
    if not is_script and (_FILE.fullmatch(first) or _SYMBOL.search(first)):
        return _outer_package(first, around)
    if (length == 1 and around.has(first)) or not _AT_RUN_TIME.isdisjoint([name, *following[:1]]):
        return None
    if around.is_in_code(name.replace(" ", "")) and not words[0].is_possessive:
        return None
    has_code = words[length - 1].is_possessive or any(map(_CODE_NOUN.fullmatch, following))
    has_code = has_code or (bool(following) and bool(_VERSION.fullmatch(following[0])))
    if name.islower():
        # Only a word that stands alone can be told from the start of a description.
        stands_alone = not following or following[0] in _LINKING_WORDS or "-" in name
        stands_alone = stands_alone or following == ["source", "code"]
        stands_alone = stands_alone and not _INFLECTED.fullmatch(name)
        is_versioned = bool(following and _RELEASE.match(f"{name} {following[0]}"))
        if has_article or not (stands_alone or words[0].is_possessive or is_versioned):
            return None
    elif name.isupper() and not _is_an_acronym_s_code(words[length - 1], following, has_article):
        return None  # more often a format or a constant
    elif has_article and following and not has_code:
        return None
    is_described = bool(following) and following[0] not in _LINKING_WORDS and not has_code
    return Name(name, has_code, is_described)


def _is_an_acronym_s_code(word: _Word, following: list[str], has_article: bool) -> bool:
    is_alone = not following or following[0] in ("which", "under")
    if word.is_possessive or (is_alone and not has_article):
        return True
    return bool(following) and following[0].lower() in (
        "code",
        "source",
        "implementation",
        "polyfill",
    )


def _one_name(words: list[_Word]) -> list[_Word]:
    """Give the first word, and those that go on with its name."""
    length = 1
    while length < len(words) and _goes_on(words[length - 1], words[length]):
        length += 1
    return words[:length]


def _goes_on(word: _Word, after: _Word) -> bool:
    """Whether two words are of one name, as in "Harbour Tools"."""
    if _INITIAL.fullmatch(word.text) or _INITIAL.fullmatch(after.text):
        return word.text[0].isupper() and after.text[0].isupper()
    is_plain = after.text.isalpha() and not (_SYMBOL.search(after.text) or "." in word.text)
    return (
        word.text[0].isupper() and after.text[0].isupper() and is_plain and not word.is_possessive
    )


def _outer_package(symbol: str, around: Surroundings) -> Name | None:
    """Take the package from a path or a full name, such as kiln.glaze.Mixer, if it is another's."""
    top, *below = symbol.split("/")
    if _FILE.fullmatch(symbol) and len(below) > 1 and top.isalnum():
        is_own = around.has(top) or around.is_own_file(below[-1].partition(".")[0])
        is_common = top in _COMMON_WORDS or top in _INNER_NOUNS
        return None if is_own or is_common else Name(top, is_certain=False)
    parts = re.split(r"\.|::", symbol)
    if len(parts) < 2 or _FILE.fullmatch(symbol):
        return None
    if parts[0] in _PLATFORM_PACKAGES:
        return Name(f"{_PLATFORM_PACKAGES[parts[0]]} standard library", is_certain=False)
    if around.language == "Python" and parts[0] in sys.stdlib_module_names:
        return Name("Python standard library", is_certain=False)
    if around.has(parts[0]) or around.is_in_code(parts[0]):
        return None
    if around.language == "Ruby" and "::" in symbol:
        return Name(parts[0], is_certain=False)
    if len(parts) < 3 or not re.fullmatch(r"[a-z]{3,}", parts[0]):
        return None
    package = [part for part in parts[:3] if part.islower()]
    if parts[0] not in ("com", "org", "net"):
        package = package[:1]
    return None if around.is_own(package[-1]) else Name(".".join(package), is_certain=False)
