"""SQL, and the languages that mark their blocks with words, much as Pascal does."""

from memlens.syntax.grammarless import patterns as p
from memlens.syntax.grammarless.row import Row

# Only MySQL escapes with a backslash. One before what looks like a string's end is taken as plain.
_SQL_STRING = r"'(?:[^'\\]++|''|\\\\|\\'(?![\s,);|]|'[\s,);])|\\)*+'?"
_SQL_ROW = rf"\((?:[-+\d.,\s]++|[NEBX]?{_SQL_STRING}|(?i:null|true|false)\b)++\)"
# Rows of plain values are data, of which a dump may have millions.
_SQL_DATA = (
    rf"(?i:insert\s++into\s[^;()]{{1,200}}?(?:\([^;()]{{0,2000}}+\)\s*+)?values)"
    rf"(?:\s*+{_SQL_ROW},?)++|COPY [^\n]{{1,2000}}? FROM stdin;(?:\n(?!\\\.)[^\n]*+)*+(?:\n\\\.)?"
)
_ADA_STRINGS = p.doubled('"') + r"|(?<![\w)])'.'"

# fmt: off
ROWS = (
    Row("sql", "SQL", ".sql .psql .pgsql .plsql .pks .pkb", "sql mysql postgres plsql tsql sqlite",
        keywords="""add all alter and as asc begin between bigint boolean by cascade case cast char
        check coalesce column commit constraint create cross cursor decimal declare default delete
        desc distinct drop else elsif end exception exec execute exists false fetch for foreign from
        function grant group having if in index inner insert int integer into is join key language
        left like limit loop not null numeric nvarchar on or order outer over partition perform
        primary procedure raise references replace return returning returns right select set
        smallint table then trigger true union unique update using values varchar view when where
        while with""",
        function=r"(?i:(?:(?:create|alter)\s++(?:or\s++(?:replace|alter)\s++)?"
        r"(?:definer\S{1,100}+\s++)?(?:function|proc(?:edure)?|trigger)"
        r"|function|procedure)\s++([^\s(]++))",
        ending=r"(?i)^(?:go|/)[ \t]*+$|^(?:end;? ?)?\$\w*+\$[^;\n]{0,200}+;|^end\b[^;\n]{0,80}+;"
        r"(?=\n\n\S)|;(?=\n\n(?:create|alter|grant|comment) )",
        line_comment="--", comments=rf"{p.DASHES}|{p.block('/*', '*/')}|^#(?!\w)[^\n]*+",
        # Between dollars there is a string if they close on their line, and else a function's body.
        strings=rf"[NnEe]?{_SQL_STRING}|(?P<dollars>\$\w*+\$)(?:.{{0,200}}?(?P=dollars))?",
        imports=_SQL_DATA,
        word=r'@?[^\W\d]\w*+|"[^"\n]{1,200}+"|`[^`\n]{1,200}+`|\[[^\W\d][\w ]{0,200}+\]',
        sigils='@"`[]', fixed=r"\$\d++|@@\w++|<>", member_marks="", ignores_case=True,
        has_braces=False),
    Row("pascal", "Pascal", ".pas .dpr", "pascal objectpascal",
        keywords="""and array as begin boolean case class const constructor destructor div do downto
        else end except false finally for function if implementation in inherited integer interface
        is mod nil not of or override private procedure property protected public raise record
        repeat result self shl shr string then to true try type until var while with xor""",
        function=r"(?i:(?:class )?(?:function|procedure|constructor|destructor))[ \t]++([\w.]++)",
        comments=f"{p.SLASH_LINE}|{p.block('{', '}')}|{p.block('(*', '*)')}",
        strings=p.doubled("'"), imports=r"(?i:uses)\s[\w\s.,]{1,2000}+;",
        fixed=r"\$[\dA-Fa-f]++|<>", ending=r"(?i)^end;", ignores_case=True, has_braces=False),
    Row("ada", "Ada", ".adb .ads", "ada",
        keywords="""access aliased all and array begin body case constant declare else elsif end
        exception exit false for function generic if in is limited loop mod new not null of or
        others out overriding package pragma private procedure raise range record renames return
        reverse subtype tagged then true type use when while with xor""",
        function=r"(?i:(?:overriding )?(?:function|procedure))[ \t]++([\w.]++)",
        line_comment="--", comments=p.DASHES, strings=_ADA_STRINGS,
        imports=r"(?:with|use) [\w., ]++;(?: *+use [\w., ]++;)?", member_marks=". '",
        ignores_case=True, has_braces=False),
    Row("vhdl", "VHDL", ".vhd .vhdl", "vhdl",
        keywords="""and architecture array begin case component constant downto else elsif end
        entity for function generate generic if in inout integer is loop map not of or others out
        package port procedure process range record return signal std_logic std_logic_vector then to
        type variable wait when while xor""",
        function=r"(?i:(?:function|procedure)[ \t]++(\w++)|(?:\w++ *+: *+)?(process)\b)",
        line_comment="--", comments=f"{p.DASHES}|{p.block('/*', '*/')}", strings=_ADA_STRINGS,
        imports=r"(?i:library|use) [\w., ]++;", member_marks=". '", ignores_case=True,
        has_braces=False),
    Row("verilog", "Verilog", ".v .sv .svh .vh", "verilog systemverilog",
        keywords="""always always_comb always_ff assign begin case casez default else end endcase
        endfunction endgenerate endmodule endtask for function generate genvar if initial inout
        input int integer localparam logic module negedge or output parameter posedge reg return
        signed struct task typedef wire""",
        function=r"(?:function|task)\b[^(;\n]{0,200}?(\w++)[ \t]*+[(;]|(always\w*+)",
        strings=p.DOUBLE, imports=r"`(?:include|timescale)\b[^\n]*+|import [\w:*]++;",
        fixed=r"'[sS]?[bodhBODH]\w++|\$\w++", has_braces=False),
    Row("vb", "VB", ".vb .bas .vbs", "vb vba vbscript",
        keywords="""and andalso as boolean byref byval call case catch class const dim do double
        each else elseif end exit false finally for friend function get if in integer is long loop
        me mod module new next not nothing object of optional or orelse overrides private property
        protected public readonly return select set shared step string sub then throw to true try
        until using wend while with""",
        function="(?i:" + p.after("public private protected friend shared overrides async")
        + r"(?:function|sub))[ \t]++(\w++)",
        line_comment="'", comments=p.line(r"(?:'|(?<![\w.])(?i:rem)\b)"), strings=p.doubled('"'),
        imports=r"(?i:imports|option) \w[^\n']*+", passed=r"(?<= )_$", fixed="<>",
        ignores_case=True, has_braces=False),
    Row("nim", "Nim", ".nim .nims", "nim",
        keywords="""and block bool break case cast const continue converter defer discard distinct
        div elif else enum except false finally float for func if in int is iterator let macro
        method mod nil not notin object of or proc ptr raise ref result return shl shr string
        template true try type var when while xor yield""",
        function=r"(?:proc|func|method|iterator|template|macro|converter)[ \t]++(\w++|`[^`\n]++`)",
        line_comment="#", comments=f"#?{p.nested('#[', ']#')}|{p.HASH}",
        strings="|".join((f"r?{p.RAW_TRIPLE}", "r" + p.doubled('"'), p.DOUBLE, p.CHARACTER)),
        imports=r"(?:import|include|from [\w/]++ import) [^\n#]*+", has_braces=False),
)
# fmt: on
