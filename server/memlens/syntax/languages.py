"""The language table. A new language is a row here and its query files."""

import importlib
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePath

import tree_sitter


@dataclass(frozen=True)
class Language:
    name: str
    title: str
    extensions: str
    editor_ids: str
    grammar: str  # the module tree_sitter_<grammar>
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

_BY_EXTENSION = {extension: row for row in LANGUAGES for extension in row.extensions.split()}
_BY_EDITOR_ID = {editor_id: row for row in LANGUAGES for editor_id in row.editor_ids.split()}
_PROGRAMS = {
    **dict.fromkeys(("python", "pypy", "uv"), "python"),
    **dict.fromkeys(("node", "nodejs"), "javascript"),
    **dict.fromkeys(("deno", "bun", "tsx", "ts-node"), "typescript"),
    **dict.fromkeys(("ruby", "jruby"), "ruby"),
}
_SHEBANG = re.compile(r"\ufeff?#! *\S*/(?:env +(?:-\S+ +|\w+=\S* +)*)?([a-z][a-z-]*)")
_INHERITS = re.compile(r"^; inherits: (\w+)$", re.MULTILINE)
# Qt keeps translations as XML in .ts files, which take seconds each to parse as TypeScript.
_QT_TRANSLATIONS = re.compile(r"\ufeff?(?:<\?xml[^>]*>\s*)?<!DOCTYPE TS>")
_CPP_ONLY = re.compile(
    r"^[ \t]*(?:namespace\s+[\w:]*\s*\{|template\s*<"
    r"|class\s+\w[\w \t]*\s*[:{]|(?:public|private):)",
    re.MULTILINE,
)


def is_source(filename: str | PurePath) -> bool:
    return PurePath(filename).suffix.lower() in _BY_EXTENSION


def detect_language(filename: str, text: str, editor_id: str = "") -> Language | None:
    """The extension decides before the editor does, so that both front ends agree on a file."""
    extension = PurePath(filename).suffix.lower()
    if extension == ".h":
        return _CPP if _CPP_ONLY.search(text) else _C
    if extension == ".ts" and _QT_TRANSLATIONS.match(text):
        return None
    program = "" if extension else interpreter(PurePath(filename).name, text)
    named = _PROGRAMS.get(program, editor_id.lower())
    return _BY_EXTENSION.get(extension) or _BY_EDITOR_ID.get(named)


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
