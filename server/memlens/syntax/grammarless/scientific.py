"""Languages of statistics and numerical work."""

from dataclasses import replace

from memlens.syntax.grammarless import patterns as p
from memlens.syntax.grammarless.row import Row

# After a value, an apostrophe transposes it.
_NOT_A_TRANSPOSE = r"(?<![\w)\]}'.])"
_JULIA_HOLE = r"\$" + p.bracketed("()", '"')
_JULIA_TRIPLE = p.quoted('"""', _JULIA_HOLE, spans_lines=True)
_R_RAW = "|".join(
    p.block(f"{quote}{dashes}{start}", f"{end}{dashes}{quote}")
    for quote in "\"'"
    for dashes in ("", "-", "--", "---")
    for start, end in ("()", "[]", "{}")
)

# fmt: off
_FORTRAN = Row(
    "fortran", "Fortran", ".f90 .f95 .f03 .f08", "fortran fortranfreeform fortran-modern",
    keywords="""allocatable allocate call case character complex contains continue cycle deallocate
    dimension do double else elseif end enddo endif exit external function go goto if implicit in
    inout integer intent interface intrinsic logical module none optional out parameter precision
    program real return select stop subroutine then to type where while write""",
    function=r"(?i:(?!end)(?:[\w*()=]++[ \t]++){0,4}?(?:function|subroutine)[ \t]++(\w++))",
    line_comment="!", comments=p.line("!"), strings=p.doubled('"') + "|" + p.doubled("'"),
    imports=r"(?i:use) \w[^\n&;]*+", passed="&", fixed=r"\.[A-Za-z]{2,5}\.", member_marks="%",
    ending=r"(?i)^[ \t]*+end(?:[ \t]*+(?:function|subroutine)\b|[ \t]*+$)", ignores_case=True,
    has_braces=False)
ROWS = (
    Row("r", "R", ".r", "r", programs="Rscript",
        keywords="""break else FALSE for function if in Inf NA NA_character_ NA_integer_ NA_real_
        NaN next NULL repeat return TRUE while""",
        function=r"([\w.]++|`[^`\n]{1,100}+`)[ \t]*+(?:<-|=)\s{0,40}+(?:function|\\)[ \t]*+\(",
        line_comment="#", comments=p.HASH,
        strings=rf"""[rR](?=["'])(?:{_R_RAW})|{p.LONG_DOUBLE}|{p.LONG_SINGLE}""",
        imports=r"(?:library|require)\([^()\n]*+\)",
        word=r"(?!\.\.\.|\.?\d)[\w.]++|`[^`\n]{1,200}+`", sigils="`",
        fixed=r"<?<-|\|>|%[^%\s]{0,20}+%|:::", member_marks="$ @ :: :::"),
    Row("julia", "Julia", ".jl", "julia", programs="julia",
        keywords="""abstract baremodule begin break catch const continue do else elseif end false
        finally for function global if in isa let local macro module mutable nothing quote return
        struct true try where while""",
        function=r"(?:@[\w.]++[ \t]++){0,4}(?:(?:function|macro)[ \t]++([^\s({]++|\()"
        rf"|([\w.!]++){p.bracketed('()', depth=3)}(?: where [^=\n]{{1,100}}+| )=(?!=))",
        line_comment="#", comments=f"{p.nested('#=', '=#')}|{p.HASH}",
        strings="|".join((f"(?:r|raw|b)?{_JULIA_TRIPLE}", f"(?:r|raw|b){p.LONG_DOUBLE}",
                          p.quoted('"', _JULIA_HOLE, spans_lines=True), p.quoted("`"),
                          _NOT_A_TRANSPOSE + p.CHARACTER)),
        holes=f"{_JULIA_HOLE}|{p.DOLLAR_NAME}",
        # A string that is alone on its lines, at the margin, documents what follows it.
        imports=r"(?:using|import|export) (?:[^\n,;#]++|,\s*+){1,500}+|include\([^()\n]*+\)"
        rf"|^(?:@doc )?(?:raw)?{p.TRIPLE}",
        verbatim=r'"[ \t]*+\n(?=[ \t]*+[^\s#])',  # a docstring must touch what it documents
        word=r"[^\W\d]\w*+(?:!(?!=))?", fixed=r"@\w++|<:|\|>", has_braces=False),
    Row("matlab", "MATLAB", "", "matlab octave", programs="octave",
        keywords="""break case catch classdef continue else elseif end endfor endfunction endif
        endwhile false for function global if nargin nargout otherwise parfor persistent return
        switch true try varargin varargout while""",
        function=r"function\b(?:[^=\n(]{0,300}+=)?[ \t]*+([\w.]++)",
        line_comment="%", comments="|".join((p.block("%{\n", "%}"), p.line("[%#]"))),
        strings=p.doubled('"') + "|" + _NOT_A_TRANSPOSE + p.doubled("'"),
        passed=p.line(r"\.\.\."), fixed="~=", ending=r"^end(?:function)?\s*+\Z", has_braces=False),
    _FORTRAN,
    replace(_FORTRAN, name="fortran-fixed", extensions=".f .for", editor_ids="fortranfixedform",
            comments=p.line("(?:!|^[Cc*])")),
    Row("cython", "Cython", ".pyx .pxd .pxi", "cython pyrex",
        keywords="""and as bool break cdef char class const continue cpdef ctypedef def double elif
        else enum except extern False finally float for if in int is lambda long None not NULL or
        pass raise return self sizeof struct True try unsigned void while with yield""",
        function=r"(?:async )?(?:def|cp?def(?! class))\b[^(\n=]{0,200}?(\w++)\(",
        line_comment="#", comments=p.HASH,
        strings=f"[rRbBfFuU]{{0,2}}(?:{p.TRIPLES}|{p.DOUBLE}|{p.SINGLE})",
        imports=rf"[rRuU]?(?>{p.TRIPLES})(?!\s*+[,)\].%])"
        r"|(?:from [\w.]++ )?c?import (?:\([^()]{0,5000}+\)|[^\n;]*+)",
        passed=p.CONTINUATION, has_braces=False),
)
# fmt: on
