"""Programming languages that memlens does not read. Their lines are counted, so none is unsaid."""

import re
from pathlib import PurePath
from typing import NamedTuple

from memlens.syntax.languages import interpreter

# Each title has its extensions. A script for any other program is named after that program.
_BY_COMMENT = {
    "//": "Razor .razor .cshtml; Astro .astro",
    "#": "Nix .nix; Make .d",
    ";": "Assembly .s .asm",
    "%": "Prolog .pl",
    "(*": "OCaml .ml .mli; Rocq .v",
    "rem ": "Batch .bat .cmd",
    "*>": "COBOL .cob .cbl",
}


class Foreign(NamedTuple):
    title: str
    comment: str

    def without_comments(self, text: str) -> str:
        """Blank the lines that hold nothing else."""
        if self.comment == "//":
            text = re.sub(r"(?ms)^[ \t]*/\*.*?(?:\*/|\Z)", lambda m: "\n" * m[0].count("\n"), text)
        return re.sub(rf"(?mi)^[ \t]*{re.escape(self.comment)}.*", "", text)


CONFIGURATION = Foreign("Configuration", "#")
_CONFIGURATION = re.compile(
    r"(?i)(?!.*[.-]lock\b)(?:.*\.(?:env|ya?ml|jsonc?|toml|ini|cfg|conf|config|properties|xml|plist"
    r"|tf|tfvars|hcl|pem|key)|\.env\..*|\.(?:npm|pypi|net|env)rc|\.pgpass|credentials|id_[a-z\d]+"
    r"|dockerfile.*|makefile)"
)
_FOREIGN = {
    sign: Foreign(title, comment)
    for comment, rows in _BY_COMMENT.items()
    for title, *signs in map(str.split, rows.split(";"))
    for sign in signs
}


def foreign_language(filename: str, text: str = "") -> Foreign | None:
    path = PurePath(filename)
    if path.suffix:
        return _FOREIGN.get(path.suffix.lower())
    program = interpreter(path.name, text)
    return Foreign(program, "#") if program else None


def is_configuration(filename: str) -> bool:
    """Whether secrets are looked for in such a file, though it is no code. Lock files have none."""
    return bool(_CONFIGURATION.fullmatch(filename))
