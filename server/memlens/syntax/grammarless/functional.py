"""Functional languages."""

from memlens.syntax.grammarless import patterns as p
from memlens.syntax.grammarless.row import Row

_PRIMED = r"[^\W\d][\w']*+"
_QUALIFIED = r"(?:[A-Z]\w*+\.){1,9}+[^\W\d][\w']*+"
# Dashes that are part of a longer operator, such as -->, start no comment.
_HASKELL_COMMENTS = (
    p.line(r"(?<![!#$%&*+./<=>?@^|~:-])--++(?![!#$%&*+./<=>?@^|~:])") + "|" + p.nested("{-", "-}")
)
_SIGNATURE = r"^(?!(?:data|type|newtype|class|instance|module|import|infix[lr]?)\b)([a-z_][\w']*+)"
_ELIXIR_TRIPLES = p.quoted('"""', p.HASH_BRACES, spans_lines=True) + "|" + p.TRIPLES
_ELIXIR_DOUBLE = p.quoted('"', p.HASH_BRACES, spans_lines=True)
_SIGIL_BODIES = "|".join(
    rf"\{start}(?:[^\{end}\\]++|\\[\s\S])*+\{end}?"
    for start, end in ("()", "[]", "{}", "<>", "//", "||", '""', "''")
)
_LISP_WORD = r"(?![\d:])[\w*+!?<>=/.&%$-]++"

# fmt: off
ROWS = (
    Row("haskell", "Haskell", ".hs .hsc", "haskell", programs="runghc runhaskell stack cabal",
        keywords="""_ case class data deriving do else False forall if in infix infixl infixr
        instance Just Left let module newtype Nothing of otherwise Right then True type where""",
        function=_SIGNATURE,
        line_comment="--", comments=rf"{_HASKELL_COMMENTS}|^#![^\n]*+",
        strings=rf'"(?:[^"\\\n]++|\\\s++\\|\\.)*+"?|{p.CHARACTER}',
        imports=r"import [^\n(]*+(?:\s*+" + p.bracketed("()", depth=3) + ")?",
        verbatim=r"\[[\w.]++\|(?:[^|\[]++|\|(?!\])|\[(?![\w.]++\|))*+\|\]",  # a quasi-quote
        word=_PRIMED, fixed=rf"{_QUALIFIED}|<-|<\$>|<\*>|<>|>>=", member_marks="",
        has_braces=False),
    Row("elixir", "Elixir", ".ex .exs", "elixir", programs="elixir",
        keywords="""_ __MODULE__ after and case catch cond def defguard defimpl defmacro defmacrop
        defmodule defp defprotocol defstruct do else end false fn for if in nil not or quote raise
        receive rescue true try unless unquote when with""",
        function=r"def(?:p|macrop?|guardp?|np?)?[ \t]++([\w?!]++)",
        line_comment="#",
        comments=rf"{p.HASH}|@(?:module|type)?doc (?:~[sS])?(?:{p.TRIPLES}|{p.LONG_DOUBLE})",
        strings=rf"~(?:[a-z]|[A-Z]++)(?:{p.TRIPLES}|{_SIGIL_BODIES})[a-z]*+"
        rf"|{_ELIXIR_TRIPLES}|{_ELIXIR_DOUBLE}|{p.SINGLE}",
        holes=p.HASH_BRACES,
        imports=r"(?:alias|import|require) [A-Z_][\w.]*+(?:\{[^{}]{0,2000}+\}|[^\n\[]*+$)",
        word=r"[^\W\d]\w*+(?:[?!](?!=))?", fixed=r"(?<![\w:]):[^\W\d]\w*+[?!]?|\?\\?\S|\|>|<-|<>",
        has_braces=False),
    Row("erlang", "Erlang", ".erl .hrl .escript", "erlang", programs="escript",
        keywords="""_ after and andalso band begin bor bsl bsr bxor case catch div end error false
        fun if not of ok or orelse receive rem true try undefined when""",
        function=r"^([a-z]\w*+)\(",
        line_comment="%", comments=rf"{p.line('%')}|^#![^\n]*+",
        strings=f"{p.RAW_TRIPLE}|{p.LONG_DOUBLE}|{p.SINGLE}",
        imports=r"-(?:module|export|export_type|import|include|include_lib)\([^()]{0,5000}+\)\.",
        fixed=r"\$\\?[\s\S]|=:=|=/=|<-", member_marks=":", has_braces=False),
    Row("elm", "Elm", ".elm", "elm",
        keywords="_ alias as case else False if in Just let Nothing of port then True type",
        function=_SIGNATURE,
        line_comment="--", comments=f"{p.DASHES}|{p.nested('{-', '-}')}",
        strings=f"{p.TRIPLE}|{p.DOUBLE}|{p.CHARACTER}",
        imports=r"(?:import|module) [^\n(]*+(?:\s*+" + p.bracketed("()", depth=3) + ")?",
        fixed=r"\|>|<\|", has_braces=False),
    Row("fsharp", "F#", ".fs .fsx .fsi", "fsharp f#",
        keywords="""_ abstract and as do done downto elif else exception false finally for fun
        function if in inherit inline interface internal let match member module mutable namespace
        new None not null of override private rec return Some static then to true try type use val
        when while with yield""",
        function=p.after("static") + r"(?:let|and|member|override)[ \t]++"
        + p.after("rec inline private internal") + r"([\w.']++)[ \t]*+[\w(<]",
        comments=rf"{p.SLASH_LINE}|(?!\(\*\)){p.nested('(*', '*)')}|^#![^\n]*+",
        strings="|".join((rf"\$?{p.RAW_TRIPLE}", "@" + p.doubled('"', spans_lines=True),
                          rf"\$?{p.LONG_DOUBLE}", p.CHARACTER)),
        imports=r"open [\w. ]++$", word=_PRIMED, fixed=r"\|>|<\||<-", has_braces=False),
    Row("clojure", "Clojure", ".clj .cljs .cljc", "clojure clojurescript", programs="bb",
        keywords="""-> ->> = + - * / < > & and catch cond def defmacro defn defn- do doseq false
        finally fn for if if-let let loop nil not or recur throw true try when when-let""",
        function=r"\(def(?:n-?|macro|method)[ \t]++(?:\^\S++[ \t]++)?([^\s()\[]++)",
        line_comment=";", comments=p.line("(?:;|^#!)"), strings=p.LONG_DOUBLE,
        imports=r"(?=\(ns\s)" + p.bracketed("()", '"'),
        word=_LISP_WORD, fixed=r"\\.\w*+|::?[\w*+!?<>=/.-]++", member_marks="", has_braces=False),
    Row("lisp", "Lisp", ".lisp .el .scm .rkt", "lisp commonlisp emacs-lisp elisp scheme racket",
        programs="sbcl guile racket",
        keywords="""= + - * / < > . &optional &rest and begin car case cdr cond cons defconst
        defcustom define defmacro defun defvar dolist else eq equal if lambda let let* loop nil not
        or progn set! setf setq unless when while""",
        function=r"\((?:cl-)?def(?:un|macro|method|subst|ine)[ \t]++\(?([^\s()]++)",
        line_comment=";", comments=f"{p.line('(?:;|^#!)')}|{p.nested('#|', '|#')}",
        strings=p.LONG_DOUBLE, imports=r"\((?:require|provide|in-package) [^()]{0,500}+\)",
        word=_LISP_WORD, fixed=r"""[#?]?\\.|\?["();]|:[\w*+!?<>=/.-]++""", member_marks="",
        has_braces=False),
)
# fmt: on
