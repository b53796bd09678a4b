"""Shells and scripting languages."""

from memlens.syntax.grammarless import patterns as p
from memlens.syntax.grammarless.row import Row

# A shell's variable is one name however it is written: x, $x, ${x}, "$x" or "${x}".
_VARIABLE = r"\$(?:[^\W\d]\w*+|\{[^\W\d]\w*+\})"
_SHELL_CODE = f"{p.DOLLAR_PARENTHESES}|{p.DOLLAR_BRACES}"
_HYPHENATED = r"[^\W\d]\w*+(?:-\w++)*+"
_FLAG = r"""(?<![\w)}\]"'])--?[A-Za-z][\w-]*+"""

_PERL_BRACKETS = (
    "(?:" + "|".join(p.bracketed(pair, depth=4) for pair in ("{}", "()", "[]", "<>")) + ")"
)
_PERL_PART = r"(?:\\[\s\S]|(?!(?P=mark))[^\\]){0,4000}+(?P=mark)"
# Such as qw(a b), m|a|, s/a/b/g and tr{a}{b}.
_PERL_QUOTE = (
    r"(?=[qmsty])(?<![\w$@%&*>:-])(?<!sub )(?:q[qwrx]?|m|(?P<two>s|tr|y))"
    rf"""(?:\s{{0,9}}+{_PERL_BRACKETS}(?(two)\s*+{_PERL_BRACKETS})"""
    rf"""|(?:[ ](?=/))?(?P<mark>[/!|#~:'"@%^+]|(?<=[sm]),(?=\S)){_PERL_PART}(?(two){_PERL_PART}))"""
    r"[msixpodualngcer]*+"
)
_PERL_MATCH = (
    r"(?:(?<=[=!]~ )|(?<=[=!]~)|(?<=split )|(?<=split\())/(?:[^\\/]|\\[\s\S]){0,4000}+/[a-z]*+"
)
_LONG_BRACKETS = "|".join(p.block(f"[{'=' * n}[", f"]{'=' * n}]") for n in range(9))
_RUBY_DOUBLE = p.quoted('"', p.HASH_BRACES, spans_lines=True)

# fmt: off
ROWS = (
    Row("shell", "Shell", ".sh .bash .zsh .ksh .fish .bats",
        "shellscript sh bash zsh ksh fish shell",
        programs="sh bash zsh dash ksh mksh ash fish bats",
        keywords="""break case cd continue declare do done echo elif else esac eval exec exit export
        false fi for function if in local printf read readonly return set shift then trap true
        typeset unset until while""",
        function=r"function[ \t]++([^\s(){}]++)|([\w:.+@-]++)[ \t]*+\([ \t]*+\)",
        line_comment="#", comments=p.line(r"(?<![^\s;])#"),
        strings="|".join((p.heredoc(r"(?<!<)<<-?[ \t]*+"), rf"\${p.LONG_SINGLE}|'[^']*+'?",
                          f'(?!"{_VARIABLE}")' + p.quoted('"', _SHELL_CODE, spans_lines=True))),
        holes=rf"{_SHELL_CODE}|{p.DOLLAR_NAME}|`[^`]*+`",
        imports=r"(?:source|\.) [^\n;&|<'\\]*+$", passed=p.CONTINUATION,
        verbatim=r"\(\([^()]{1,1000}+\)\)|`[^`]{0,1000}+`",
        word=f'{_HYPHENATED}|{_VARIABLE}|"{_VARIABLE}"', sigils='"${}',
        fixed=rf"{_FLAG}|\$[\d#?@*!$]|\\.|<<<", member_marks=""),
    Row("powershell", "PowerShell", ".ps1 .psm1", "powershell pwsh ps1", programs="pwsh powershell",
        keywords="""$_ $args $env $false $null $pscmdlet $psboundparameters $script $this $true
        begin break catch class continue default do else elseif end enum exit filter finally for
        foreach function if in param process return switch throw trap try until while""",
        function=r"(?i:function|filter)[ \t]++([^\s({]++)",
        line_comment="#", comments=rf"{p.block('<#', '#>')}|{p.line(r'(?<![A-Za-z0-9_])#')}",
        strings="|".join((p.block('@"\n', '\n"@'), p.block("@'\n", "\n'@"),
                          p.quoted('"', f'""|{p.DOLLAR_PARENTHESES}', spans_lines=True, escape="`"),
                          p.doubled("'", spans_lines=True))),
        holes=rf"{p.DOLLAR_PARENTHESES}|\$(?:\w++:)?\w++",
        imports=r"(?i:using (?:namespace|module|assembly)|import-module) [^\n;{}`]*+$",
        passed=r"`(?=\n)", word=rf"[$@]\w++|\$\{{\w++\}}|{_HYPHENATED}", sigils="$@{}",
        fixed=rf"{_FLAG}|`.", member_marks=". ::", ignores_case=True),
    Row("perl", "Perl", ".pl .pm .perl .psgi", "perl", programs="perl",
        keywords="""$_ @_ and bless chomp cmp defined delete die do each else elsif eq eval exists
        for foreach ge grep gt if join keys last le length local lt map my ne next not or our pop
        print printf push redo ref return scalar shift sort splice split sprintf sub substr undef
        unless unshift until values wantarray warn while""",
        function=r"sub[ \t]++([\w:]++)",
        line_comment="#",
        comments=rf"{p.HASH}|^=[a-z](?:[^\n]*+\n(?!=cut\b))*+[^\n]*+(?:\n=cut[^\n]*+)?",
        strings="|".join((p.heredoc(r"""<<~?(?:[ ](?=["']))?"""), _PERL_QUOTE, _PERL_MATCH, p.REGEX,
                          p.LONG_DOUBLE, p.LONG_SINGLE, p.quoted("`"))),
        holes=r"[$@]#?\w++",
        imports=r"(?:use|no|require|package) (?!constant|overload)[\w:.]++[^;{}#]{0,2000}+;",
        passed=r"^__DATA__$(?:\n(?!=[a-z])[^\n]*+)*+",
        verbatim=r"^format\b[^\n=]{0,80}+=[ \t]*+$[\s\S]*?(?:^\.$|\Z)|^__END__$[\s\S]*+",
        word=r"(?:\$#|[$@%])?[^\W\d]\w*+", sigils="$#@%",
        fixed=r"""\$(?:\d++|[!@/\\&'"`|,;.\]]|#(?!\w))|[=!]~|(?<!split )(?<![(~])//=?""",
        member_marks="-> ::"),
    Row("lua", "Lua", ".lua .luau", "lua luau", programs="lua luajit texlua",
        keywords="""and break do else elseif end false for function goto if in local nil not or
        repeat return self then true until while""",
        function=r"(?:local[ \t]++)?"
        r"(?:function[ \t]++([\w.:]++)|([\w.]++)[ \t]*+=[ \t]*+function\b)",
        line_comment="--", comments=rf"--(?:(?=\[)(?:{_LONG_BRACKETS})|[^\n]*+)|^#![^\n]*+",
        strings=rf"{p.DOUBLE}|{p.SINGLE}|(?=\[[\[=])(?:{_LONG_BRACKETS})",
        imports=r"""(?:local \w++ *+= *+)?require[ (]*+["'][^"'\n]*+["']\)?$""",
        fixed="~=", member_marks=". :", has_braces=False),
    Row("tcl", "Tcl", ".tcl", "tcl", programs="tclsh wish expect",
        keywords="""break catch continue else elseif eval expr for foreach global if incr lappend
        lindex llength proc puts regexp regsub return set switch unset uplevel upvar variable
        while""",
        function=r"proc[ \t]++(\S++)",
        line_comment="#", comments=p.line(r"(?<![^\s;])#(?!\d)"), strings=p.DOUBLE,
        holes=p.DOLLAR_NAME, imports=r"package (?:require|provide) [^\n;\]}]*+",
        verbatim=p.block("{", "}", depth=12),  # which may be a list, and not a script
        passed=p.CONTINUATION, word=r"\$?[^\W\d]\w*+", sigils="$", fixed=rf"{_FLAG}|\\.",
        member_marks=""),
    Row("awk", "Awk", ".awk", "awk", programs="awk gawk mawk nawk",
        keywords="""BEGIN END FS NF NR break continue delete do else exit for function getline gsub
        if in index length match next print printf return split sprintf sub substr while""",
        function=r"function[ \t]++(\w++)",
        line_comment="#", comments=p.HASH, strings=f"{p.DOUBLE}|{p.REGEX}", passed=p.CONTINUATION,
        member_marks=""),
    Row("crystal", "Crystal", ".cr", "crystal", programs="crystal",
        keywords="""abstract begin break case class def do else elsif end ensure enum false if in
        macro module next nil private protected raise rescue return self struct super then true
        unless until when while yield""",
        function=p.after("private protected") + r"(?:def|macro)[ \t]++([^\s(]++)",
        line_comment="#", comments=p.HASH,
        strings=f"{p.heredoc('<<-')}|{_RUBY_DOUBLE}|{p.CHARACTER}|{p.REGEX}",
        holes=p.HASH_BRACES, imports=r'require "[^\n;]*+', member_marks=". ::", has_braces=False),
    Row("coffeescript", "CoffeeScript", ".coffee", "coffeescript coffee", programs="coffee",
        keywords="""and break catch class continue delete do else extends false finally for if in
        instanceof is isnt loop new not null of or return super switch then this throw true try
        typeof undefined unless until when while yield""",
        function=r"([\w.@$]++)[ \t]*+[:=][ \t]*+(?:\([^()\n]{0,300}+\)[ \t]*+)?[-=]>",
        line_comment="#", comments=f"(?!####){p.block('###', '###')}|{p.HASH}",
        strings=f"{p.TRIPLES}|{_RUBY_DOUBLE}|{p.LONG_SINGLE}|{p.block('///', '///')}|{p.REGEX}",
        holes=p.HASH_BRACES, imports=r"[\w{}, $]{1,300}+= *+require[ (][^\n]*+",
        word=r"(?!\d)[\w$]++", has_braces=False),
    Row("gdscript", "GDScript", ".gd", "gdscript",
        keywords="""and as await bool break class class_name const continue elif else enum extends
        false float for func if in int is match not null or pass return self signal static super
        true var void while""",
        function=p.after("static") + r"func[ \t]++(\w++)",
        line_comment="#", comments=p.HASH, strings=f"{p.TRIPLES}|{p.DOUBLE}|{p.SINGLE}",
        passed=p.CONTINUATION, has_braces=False),
)
# fmt: on
