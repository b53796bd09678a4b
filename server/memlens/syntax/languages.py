"""The language table. A language that a model reads is a row here and its query files.

One that is only searched for copies is a row in `grammarless`.
"""

import importlib
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePath

import tree_sitter

from memlens.source.scope import is_dump, is_tool_script
from memlens.syntax.grammarless import ROWS


@dataclass(frozen=True)
class Language:
    name: str
    title: str
    extensions: str
    editor_ids: str
    grammar: str  # the module tree_sitter_<grammar>; empty if there is none
    query: str  # the file queries/<query>.scm
    entry_point: str = "language"
    comment: str = "//"


# fmt: off
_C = Language("c", "C", ".c .h", "c", "c", "c")
_CPP = Language("cpp", "C++",
                ".cpp .cc .cxx .c++ .cppm .ixx .hpp .hh .hxx .h++ .ipp .inl .tpp .txx .tcc "
                ".cu .cuh .hip .ino", "cpp c++ cuda cuda-cpp", "cpp", "c")
LANGUAGES = (
    Language("python", "Python", ".py .pyw .pyi", "python", "python", "python", comment="#"),
    Language("javascript", "JavaScript", ".js .mjs .cjs .jsx", "javascript javascriptreact jsx",
             "javascript", "javascript"),
    Language("typescript", "TypeScript", ".ts .mts .cts", "typescript",
             "typescript", "javascript", "language_typescript"),
    Language("typescript", "TypeScript", ".tsx", "typescriptreact tsx",
             "typescript", "javascript", "language_tsx"),
    Language("go", "Go", ".go", "go", "go", "go"),
    Language("java", "Java", ".java", "java", "java", "java"),
    Language("ruby", "Ruby", ".rb .rake .gemspec .ru .jbuilder", "ruby", "ruby", "ruby",
             comment="#"),
    Language("rust", "Rust", ".rs", "rust", "rust", "rust"),
    _C,
    _CPP,
    Language("csharp", "C#", ".cs .csx", "csharp cs c-sharp c#", "c_sharp", "csharp"),
)
# fmt: on
PLAIN_TEXT = Language("text", "Text", "", "", "", "", comment="#")  # it has no grammar
TITLES = {language.name: language.title for language in LANGUAGES}

GRAMMARLESS = {
    name: Language(name, row.title, row.extensions, row.editor_ids, "", "", "", row.line_comment)
    for name, row in ROWS.items()
}

_ALL = (*LANGUAGES, *GRAMMARLESS.values())
_BY_EXTENSION = {extension: row for row in _ALL for extension in row.extensions.split()}
_BY_EDITOR_ID = {editor_id: row for row in _ALL for editor_id in row.editor_ids.split()}
_PROGRAMS = {
    **{name: row.editor_ids.split()[0] for row in ROWS.values() for name in row.programs.split()},
    **dict.fromkeys(("python", "pypy", "uv"), "python"),
    **dict.fromkeys(("node", "nodejs"), "javascript"),
    **dict.fromkeys(("deno", "bun", "tsx", "ts-node"), "typescript"),
    **dict.fromkeys(("ruby", "jruby"), "ruby"),
}
_SHEBANG = re.compile(r"\ufeff?#! *\S*/(?:env +(?:-\S+ +|\w+=\S* +)*)?(Rscript|[a-z][a-z-]*)")
_INHERITS = re.compile(r"^; inherits: (\w+)$", re.MULTILINE)
# Qt keeps translations as XML in .ts files, which take seconds each to parse as TypeScript.
_QT_TRANSLATIONS = re.compile(r"\ufeff?(?:<\?xml[^>]*>\s*)?<!DOCTYPE TS>")
_CPP_ONLY = re.compile(
    r"^[ \t]*(?:namespace\s+[\w:]*\s*\{|template\s*<"
    r"|class\s+\w[\w \t]*\s*[:{]|(?:public|private):)",
    re.MULTILINE,
)
_OBJECTIVE_C = re.compile(r"^@(?:interface|implementation|protocol)[ \t]++\w", re.MULTILINE)
_C_FAMILY = re.compile(r"^[ \t]*+(?:#[ \t]*+(?:import|include|define)\b|/[/*]|[-+] ?\()", re.M)
_MATLAB = re.compile(r"^[ \t]*+(?:%|function\b|classdef\b|end;?$)|\A(?![^{]*+\{)\s*+\w", re.M)
_LISP = re.compile(r"^\((?:def|in-package)", re.MULTILINE)
# What shows that a file is in a language that memlens does not read, despite its extension.
_NAMESAKES = {
    ".pl": r"(?m)^:- ?\w|^[a-z]\w*+\([^\n]*\) *+:-",  # Prolog
    ".v": r"(?m)^(?:Require|From \S++ Require|Proof\.|Qed\.)",  # Rocq
    ".d": r"\A[^\s:]++(?: [^\s:]++)?(?<=\.[od]):|\A/[\w.][^\s:]*+:",  # a compiler's list for make
}
# A file's language is told from this many characters at its start.
_TELLING_CHARACTERS = 20_000


def is_source(filename: str | PurePath) -> bool:
    return PurePath(filename).suffix.lower() in _BY_EXTENSION


def has_grammar(filename: str | PurePath) -> bool:
    """Whether its extension is that of a language that a model reads."""
    language = _BY_EXTENSION.get(PurePath(filename).suffix.lower())
    return language is not None and bool(language.grammar)


def detect_language(filename: str, text: str, editor_id: str = "") -> Language | None:
    """The extension decides before the editor does, so that both front ends agree on a file."""
    extension = PurePath(filename).suffix.lower()
    start = text[:_TELLING_CHARACTERS]
    if extension in (".h", ".m") and _OBJECTIVE_C.search(start):
        return GRAMMARLESS["objective-c"]
    if extension == ".m" and not _C_FAMILY.search(start) and _MATLAB.search(start):
        return GRAMMARLESS["matlab"]
    if extension == ".cl" and _LISP.search(start):
        return GRAMMARLESS["lisp"]
    if extension in _NAMESAKES and re.search(_NAMESAKES[extension], start):
        return None
    if extension == ".h":
        return _CPP if _CPP_ONLY.search(text) else _C
    if extension == ".ts" and _QT_TRANSLATIONS.match(text):
        return None
    program = "" if extension else interpreter(PurePath(filename).name, text)
    named = _PROGRAMS.get(program, editor_id.lower())
    return _BY_EXTENSION.get(extension) or _BY_EDITOR_ID.get(named)


def indexed_language(filename: str, content: bytes) -> str:
    """Name the language in which an index tokenizes a file, or give nothing if it is no code."""
    start = content[:_TELLING_CHARACTERS].decode(errors="replace")
    if is_dump(filename, start) or is_tool_script(filename, start):
        return ""
    language = detect_language(filename, start)
    if language is _CPP and filename.lower().endswith(".h"):
        return _C.name  # their tokens are the same, and the name is part of a stored text's key
    return language.name if language else ""


def interpreter(filename: str, text: str) -> str:
    """Name the program that runs a file without an extension, or give nothing."""
    match = _SHEBANG.match(text)
    return match[1] if match else "ruby" * (filename in ("Rakefile", "Gemfile"))


@cache
def grammar(language: Language) -> tree_sitter.Language:
    module = importlib.import_module(f"tree_sitter_{language.grammar}")
    return tree_sitter.Language(getattr(module, language.entry_point)())


@cache
def function_query(language: Language) -> tree_sitter.Query:
    return tree_sitter.Query(grammar(language), _patterns(".", language.query))


@cache
def named_query(language: Language, folder: str) -> tree_sitter.Query:
    """The file queries/<folder>/<grammar>.scm, with any that it inherits."""
    return tree_sitter.Query(grammar(language), _patterns(folder, language.grammar))


def _patterns(folder: str, name: str) -> str:
    source = (Path(__file__).parent / "queries" / folder / f"{name}.scm").read_text("utf-8")
    return _INHERITS.sub(lambda parent: _patterns(folder, parent[1]), source)
