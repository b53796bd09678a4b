"""Programming languages that memlens does not read. Their lines are counted, so none is unsaid."""

import re
from pathlib import PurePath
from typing import NamedTuple

from memlens.syntax.languages import interpreter

# Each title has its extensions, and any programs that a #! line would name.
_BY_COMMENT = {
    "//": "PHP .php php; Kotlin .kt .kts; Swift .swift swift; Scala .scala .sc; Dart .dart; "
    "Objective-C .m .mm; Groovy .groovy .gradle groovy; Zig .zig; Solidity .sol; F# .fs .fsx; "
    "D .d; Verilog .v .sv; Haxe .hx; Pascal .pas; Razor .razor .cshtml; Astro .astro; "
    "Shader .glsl .hlsl .wgsl .metal .frag .vert .cl; Vala .vala",
    "#": "Shell .sh .bash .zsh .fish .ksh sh bash zsh dash ksh fish; Perl .pl .pm perl; R .r; "
    "PowerShell .ps1 .psm1 pwsh; Julia .jl julia; Elixir .ex .exs; Nim .nim; Crystal .cr; "
    "CoffeeScript .coffee; Tcl .tcl tclsh; Awk .awk awk; Cython .pyx .pxd; GDScript .gd; Nix .nix",
    "--": "SQL .sql; Lua .lua lua; Haskell .hs; Elm .elm; Ada .adb .ads; VHDL .vhd .vhdl",
    ";": "Assembly .s .asm; Clojure .clj .cljs; Lisp .lisp .el .scm .rkt",
    "%": "Erlang .erl .hrl",
    "!": "Fortran .f .f90 .f95",
    "'": "VB .vb .bas .vbs",
    "(*": "OCaml .ml .mli",
    "rem ": "Batch .bat .cmd",
    "*>": "COBOL .cob .cbl",
}


class Foreign(NamedTuple):
    title: str
    comment: str

    def without_comments(self, text: str) -> str:
        """Blank the lines that hold nothing else."""
        if self.comment in ("//", "--"):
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
    return _FOREIGN.get(program, Foreign(program, "#")) if program else None


def is_configuration(filename: str) -> bool:
    """Whether secrets are looked for in such a file, though it is no code. Lock files have none."""
    return bool(_CONFIGURATION.fullmatch(filename))
