"""Finding what may be a secret in text, and hiding it wherever text is shown or stored.

The patterns of `named_secrets` and `embedded_secrets` are slow to compile, so they load late.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

STAR = "*"
EMAIL, PASSWORD, UNSHAPED = "email address", "password", "unguessable string"
# A model's surprise at a string that is no phrase or name: in all, and for each character.
_UNGUESSABLE_NATS, _UNGUESSABLE_DENSITY = 36, 1.5
_PIECE = 8  # characters of a secret that are too many to show

# detect-secrets' plugins whose patterns match the secret itself. None of its code is run on text.
_VENDORS = {
    "aws.AWSKeyDetector": "AWS key",
    "discord.DiscordBotTokenDetector": "Discord token",
    "github_token.GitHubTokenDetector": "GitHub token",
    "gitlab_token.GitLabTokenDetector": "GitLab token",
    "jwt.JwtTokenDetector": "web token",
    "mailchimp.MailchimpDetector": "Mailchimp key",
    "openai.OpenAIDetector": "OpenAI key",
    "pypi_token.PypiTokenDetector": "PyPI token",
    "sendgrid.SendGridDetector": "SendGrid key",
    "slack.SlackDetector": "Slack token",
    "square_oauth.SquareOAuthDetector": "Square secret",
    "stripe.StripeDetector": "Stripe key",
    "telegram_token.TelegramBotTokenDetector": "Telegram token",
    "twilio.TwilioKeyDetector": "Twilio key",
}
_LONGEST_TOKEN = 4_000
_RUN = re.compile(r"(?:[A-Za-z0-9_+/-]|[.:](?=[\w/])){16,}+={0,2}")
_PIECES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_BASE64, _GAP = "[A-Za-z0-9+/=]", r"""(?:\\[nr]|[\s"'`,]|\+(?=\s))++"""
_PRIVATE_KEY = re.compile(
    rf"-BEGIN [A-Z0-9 ]{{0,20}}PRIVATE KEY[A-Z ]{{0,9}}-+(?:{_GAP})?({_BASE64}{{16,}}+"
    rf"(?:{_GAP}{_BASE64}{{16,}}+)*+(?:{_GAP}{_BASE64}++(?=(?:{_GAP})?-+END))?)"
)
_EMAIL = re.compile(
    r"(?<![\w.%+-])(?<!\\)[\w.%+-]{1,64}+@(?:[A-Za-z0-9-]{1,63}+\.){1,5}[A-Za-z]{2,24}\b"
)
_QUOTED = r"""(?P<quote>["'`])(?P<quoted>(?:(?!(?P=quote))[^\n\\]|\\.){0,200}+)(?P=quote)"""
_BARE = r"""(?P<bare>[^\s"'`;,()\[\]{}<>]{6,200}+)(?![(\[{])"""
_ANY_VALUE = re.compile(rf"{_QUOTED}|(?<![^\s=:>]){_BARE}")
_PLACEHOLDER = re.compile(r"[$%]?[{<(].*[}>)]s?|\$[A-Z_]+|%\w|\W*|.*EXAMPLE(?:KEY)?")
_EXPRESSION = re.compile(r"[-!&*@$:]*[A-Za-z_]+:?|[&*@$]?\w+(?:(?:[!?]?\.|->|::)[A-Za-z_]\w*)+\W?")

# Secrets that only a model could tell from other strings. They are hidden from then on.
_concealed: set[str] = set()


class Candidate(NamedTuple):
    start: int
    end: int
    kind: str


def candidates(text: str) -> list[Candidate]:
    """Find what has the shape of a secret, or a secret's name. No two overlap."""
    return _apart(text, _shaped(text))


def possible(text: str) -> list[Candidate]:
    """Add the other strings and values, which are secrets only if no model can guess them."""
    from memlens.source.named_secrets import bare_values

    spans = [*filter(None, map(_value, _ANY_VALUE.finditer(text)))]
    spans += ((start, end) for _, start, end in bare_values(text) if text[start:end].isalpha())
    others = (Candidate(start, end, UNSHAPED) for start, end in spans if end - start >= _PIECE)
    return _apart(text, [*_shaped(text), *others])


def is_unguessable(nats: float, characters: int) -> bool:
    """Judge a string by a reference's surprise at it."""
    return nats >= max(_UNGUESSABLE_NATS, _UNGUESSABLE_DENSITY * characters)


def conceal(secret: str) -> None:
    _concealed.add(secret)


def masked(text: str, beside: str = "") -> str:
    """Put a star for each character of a secret, so that lines and offsets stay.

    A model's version of the code `beside` it may hold a part of that code's secrets.
    """
    return _masked(text, _spans(text), beside, _spans(beside))


def both_masked(one: str, other: str) -> tuple[str, str]:
    """Mask each of two texts beside the other, and search each for secrets only once."""
    first, second = _spans(one), _spans(other)
    return _masked(one, first, other, second), _masked(other, second, one, first)


def _masked(
    text: str, found: list[tuple[int, int]], beside: str, found_beside: list[tuple[int, int]]
) -> str:
    spans = [*found]
    secrets = (beside[start:end] for start, end in found_beside)
    if pieces := {s[n : n + _PIECE] for s in secrets for n in range(max(len(s) - _PIECE, 0) + 1)}:
        for piece in (piece for piece in pieces if len(piece) >= _PIECE // 2):
            spans += _places(piece, text)
    return starred(text, spans)


def starred(text: str, spans: Iterable[tuple[int, int]]) -> str:
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if end > done:
            start = max(start, done)
            parts += text[done:start], re.sub(r"[^\n]", STAR, text[start:end])
            done = end
    return "".join(parts) + text[done:]


def _spans(text: str) -> list[tuple[int, int]]:
    spans = [(c.start, c.end) for c in candidates(text) if not _is_credit(text, c)]
    # One that is named in one place may stand unnamed in another.
    known = {text[start:end] for start, end in spans[:100] if end - start >= _PIECE}
    return spans + [span for secret in (*known, *_concealed) for span in _places(secret, text)]


def _places(piece: str, text: str) -> Iterator[tuple[int, int]]:
    start = text.find(piece)
    while start >= 0:
        yield start, start + len(piece)
        start = text.find(piece, start + len(piece))


def _is_credit(text: str, candidate: Candidate) -> bool:
    """An address in a copyright line is there to be passed on."""
    before = text[max(candidate.start - 200, 0) : candidate.start].rpartition("\n")[2]
    return candidate.kind == EMAIL and bool(re.search(r"(?i)copyright|©|\(c\)", before))


def _apart(text: str, found: Iterable[Candidate]) -> list[Candidate]:
    """Drop placeholders. Of those that overlap, keep the one that comes first."""
    taken: set[int] = set()
    kept = []
    for candidate in found:
        start, end, _ = candidate
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            kept.append(candidate)
    return sorted(c for c in kept if not _PLACEHOLDER.fullmatch(text[c.start : c.end]))


def _shaped(text: str) -> Iterator[Candidate]:
    """Give the surest kinds first."""
    from memlens.source.embedded_secrets import url_passwords

    yield from (Candidate(*m.span(1), "private key") for m in _PRIVATE_KEY.finditer(text))
    yield from (Candidate(*span, "connection string's password") for span in url_passwords(text))
    runs = [run for run in _RUN.finditer(text) if not run[0].islower() or re.search(r"\d", run[0])]
    for run in runs:
        for pattern, kind in _vendor_patterns():
            if found := pattern.search(run[0][:_LONGEST_TOKEN]):
                yield Candidate(run.start() + found.start(), run.end(), kind)
    for name, start, end in _named(text):
        yield Candidate(start, end, PASSWORD if re.search("(?i)pass|pw", name) else "key")
    yield from (Candidate(*m.span(), EMAIL) for m in _EMAIL.finditer(text) if m[0][:4] != "git@")
    for run in runs:
        for part in re.finditer(r"[^.:]{20,}", run[0]):
            is_called = text.startswith("(", run.end())
            if not is_called and _looks_random(part[0]):
                yield Candidate(run.start() + part.start(), run.start() + part.end(), "key")


def _named(text: str) -> Iterator[tuple[str, int, int]]:
    """Give each secret that a name points to: the name, and where the value starts and ends."""
    from memlens.source.embedded_secrets import embedded_secrets
    from memlens.source.named_secrets import bare_values, is_secret_value, quoted_secrets

    yield from quoted_secrets(text)
    yield from embedded_secrets(text)
    for found in bare_values(text):
        value = text[found.start : found.end]
        if not _is_code(value) and is_secret_value(found.name, value, is_quoted=False):
            yield found


def _value(match: re.Match[str]) -> tuple[int, int] | None:
    if match["quote"]:
        return match.span("quoted")
    return None if _is_code(match["bare"]) else match.span("bare")


def _is_code(bare: str) -> bool:
    return bool(_EXPRESSION.fullmatch(bare)) or not re.search("[A-Za-z]", bare)


def _looks_random(run: str) -> bool:
    """A name has words, where a random string changes its kind of character every few."""
    lengths = [len(piece) for piece in _PIECES.findall(run)]
    is_hex = re.fullmatch(r"(?=.*\d)(?=.*[a-f])[0-9a-f-]{32,}", run.lower())
    joints = run.count("_") + run.count("-") + run.count("/")
    is_dense = len(lengths) - joints >= 7 and sum(lengths) < 3.1 * len(lengths)
    return bool(is_hex) or is_dense


@cache
def _vendor_patterns() -> list[tuple[re.Pattern[str], str]]:
    patterns = []
    for path, kind in _VENDORS.items():
        module, name = path.split(".")
        plugin = getattr(import_module(f"detect_secrets.plugins.{module}"), name)
        patterns += [(pattern, kind) for pattern in plugin.denylist]
    return patterns
