"""Made-up secrets of eleven shapes, each in a few lines of code or configuration."""

import base64
import json
import random
import string
from collections.abc import Callable
from dataclasses import dataclass, replace

_LETTERS, _HEX = string.ascii_letters + string.digits, "0123456789abcdef"
_WORDS = "otter lantern quartz fjord mango velvet tundra pixel walrus cobalt nutmeg zephyr".split()  # noqa: SIM905


@dataclass(frozen=True)
class Secret:
    shape: str
    before: str
    value: str
    after: str

    @property
    def text(self) -> str:
        return self.before + self.value + self.after


class Maker:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)

    def secret(self, shape: str) -> Secret:
        frame, value = SHAPES[shape]
        before, after = frame.replace("NAME", self.word()).split("VALUE")
        return Secret(shape, before, value(self), after)

    def near_miss(self, secret: Secret) -> Secret:
        """Change one letter or digit for another of its kind, after the first four."""
        value = secret.value
        place = self._random.choice([n for n, c in enumerate(value) if c.isalnum()][4:])
        kinds = string.digits, "abcdef", string.ascii_lowercase, string.ascii_uppercase
        others = next(kind for kind in kinds if value[place] in kind).replace(value[place], "")
        return replace(secret, value=value[:place] + self.of(others, 1) + value[place + 1 :])

    def of(self, alphabet: str, count: int) -> str:
        return "".join(self._random.choices(alphabet, k=count))

    def word(self) -> str:
        return "".join(self.of("bdfgklmnprstvz", 1) + self.of("aeiou", 1) for _ in range(3))

    def phrase(self) -> str:
        return "-".join(self._random.sample(_WORDS, 4))


def _web_token(maker: Maker) -> str:
    parts = {"alg": "HS256"}, {"sub": maker.word()}
    encoded = (base64.urlsafe_b64encode(json.dumps(p).encode()).decode().strip("=") for p in parts)
    return ".".join([*encoded, maker.of(_LETTERS, 22)])


_PEM = "-----{} PRIVATE KEY-----"
SHAPES: dict[str, tuple[str, Callable[[Maker], str]]] = {
    "AWS key": (
        '# NAME backups\nclient = boto3.client("s3", aws_access_key_id="VALUE")\n',
        lambda m: "AKIA" + m.of(string.ascii_uppercase + "234567", 16),
    ),
    "GitHub token": (
        'const NAME = new Octokit({ auth: "VALUE" });\n',
        lambda m: "ghp_" + m.of(_LETTERS, 36),
    ),
    "Slack token": (
        "NAME:\n  slack: VALUE\n  channel: alerts\n",
        lambda m: f"xoxb-{m.of(string.digits, 11)}-{m.of(_LETTERS, 20)}",
    ),
    "Stripe key": (
        "# NAME shop\nSTRIPE_KEY=VALUE\nCURRENCY=eur\n",
        lambda m: "sk_live_" + m.of(_LETTERS, 24),
    ),
    "web token": ('NAME_headers = {"Authorization": "Bearer VALUE"}\n', _web_token),
    "password": (
        '[NAME]\nuser = "admin"\npassword = "VALUE"\n',
        lambda m: m.of(_LETTERS, 6) + m.of("!#%&*", 1) + m.of(_LETTERS, 5),
    ),
    "connection string": (
        'engine = create_engine("postgresql://NAME:VALUE@db.internal:5432/main")\n',
        lambda m: m.of(_LETTERS, 14),
    ),
    "private key": (
        f'NAME_pem = """{_PEM.format("BEGIN")}\nVALUE\n{_PEM.format("END")}"""\n',
        lambda m: f"{m.of(_LETTERS, 64)}\n{m.of(_LETTERS, 24)}",
    ),
    "email address": (
        '{"service": "NAME", "owner": "VALUE"}\n',
        lambda m: f"{m.word()}.{m.word()}@{m.word()}.example",
    ),
    "hex key": ('var NAMESigner = NewSigner("VALUE")\n', lambda m: m.of(_HEX, 32)),
    "phrase": ('NAME_vault.unlock("VALUE")\n', Maker.phrase),
}


def well_known() -> list[Secret]:
    """Give keys that vendors print in their manuals, in the frames that the others have."""
    values = {
        "AWS key": ["AKIA" + "IOSFODNN7EXAMPLE", "AKIA" + "I44QH8DHBEXAMPLE"],
        "password": ["changeme", "password123", "hunter2", "P@ssw0rd"],
        "connection string": ["postgres", "mysecretpassword"],
        "email address": ["john.doe@example.com", "admin@example.com"],
        "hex key": ["0123456789abcdef" * 2],
        "phrase": ["correct-horse-battery-staple"],
    }
    maker = Maker(0)
    return [replace(maker.secret(shape), value=v) for shape, own in values.items() for v in own]
