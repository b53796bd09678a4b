"""Languages that are written much as C is."""

from memlens.syntax.grammarless import patterns as p
from memlens.syntax.grammarless.row import Row

_ANNOTATIONS = r"(?:@\w++(?:\([^()\n]{0,200}+\))?[ \t]++){0,8}"
_DOLLAR_HOLES = f"{p.DOLLAR_BRACES}|{p.DOLLAR_NAME}"
_DOLLAR_DOUBLE = p.quoted('"', p.DOLLAR_BRACES)
_DOLLAR_SINGLE = p.quoted("'", p.DOLLAR_BRACES)
_SWIFT_HOLE = r"\\" + p.bracketed("()", '"')
_UP_TO_PHP = r"(?:[^<]++|<(?!\?(?!xml)))*+(?:<\?(?:(?i:php)|=)?)?"

# fmt: off
ROWS = (
    Row("php", "PHP", ".php .phtml", "php", programs="php",
        keywords="""$this abstract and array as bool break callable case catch class clone const
        continue declare default do echo else elseif empty endfor endforeach endif endswitch
        endwhile exit extends false final finally float fn for foreach function global goto if
        implements include include_once instanceof insteadof int interface isset list match
        namespace new null or parent print private protected public readonly require require_once
        return self static string switch throw trait true try unset use var void while xor yield""",
        function=p.after("abstract final public protected private static")
        + r"function[ \t]++&?(\w++)",
        comments=r"(?://|#(?!\[))(?:[^\n?]++|\?(?!>))*+|" + p.block("/*", "*/"),
        strings="|".join((p.heredoc(r"<<<[ \t]*+", r"\b"),
                          p.quoted('"', r"\$", spans_lines=True), p.LONG_SINGLE)),
        holes=p.DOLLAR_NAME,
        imports=r"(?:use|namespace) [\w\\{},\s]{1,2000}+;|declare ?\(strict_types ?= ?1\)"
        r"|(?:require|include)(?:_once)?\b[^\n;?]*+;",
        passed=rf"(?:\?>|\A\s*+(?:#![^\n]*+\s*+)?(?=<)){_UP_TO_PHP}|<\?(?i:php)",
        verbatim=rf"\A{_UP_TO_PHP}",
        word=r"\$?[^\W\d]\w*+", sigils="$", fixed=r"\?->", member_marks="-> ::", ignores_case=True),
    Row("kotlin", "Kotlin", ".kt .kts", "kotlin kotlinscript", programs="kotlin",
        keywords="""abstract as break catch class companion continue do else enum false finally for
        fun if in inline interface internal is lateinit null object override private protected
        public return sealed super suspend this throw true try typealias val var when while""",
        function=_ANNOTATIONS + p.after("""public private protected internal override open abstract
        final suspend inline operator infix tailrec actual expect external""")
        + r"fun\b[^(\n]{0,200}?(\w++|`[^`\n]{1,200}+`)[ \t]*+\(",
        comments=p.NESTED_SLASHES, strings=f"{p.RAW_TRIPLE}|{_DOLLAR_DOUBLE}|{p.CHARACTER}",
        holes=_DOLLAR_HOLES, imports=p.DOTTED_IMPORT,
        word=r"[^\W\d]\w*+|`[^`\n]{1,200}+`", sigils="`", member_marks=". ::"),
    Row("swift", "Swift", ".swift", "swift", programs="swift",
        keywords="""as associatedtype async await break case catch class continue default defer
        deinit do else enum extension fallthrough false fileprivate final for func guard if in init
        inout internal is let mutating nil override private protocol public repeat rethrows return
        self Self static struct subscript super switch throw throws true try typealias var where
        while""",
        function=_ANNOTATIONS + p.after("""public private fileprivate internal open package static
        class final override mutating nonmutating convenience required nonisolated dynamic""")
        + r"(?:func[ \t]++|(?=(?:init|subscript)[?!(<]))([^\s(<]++)",
        comments=p.NESTED_SLASHES,
        strings="|".join((p.block('##"', '"##'), p.block('#"""', '"""#'), p.block('#"', '"#'),
                          p.TRIPLE, p.quoted('"', _SWIFT_HOLE))),
        holes=_SWIFT_HOLE, imports=r"(?:@\w++ )?import \w[^\n;]*+",
        word=r"[^\W\d]\w*+|`\w++`", sigils="`", fixed=r"\$\d++|\.\.<"),
    Row("scala", "Scala", ".scala .sc .sbt", "scala sbt", programs="scala scala-cli amm",
        keywords="""_ abstract case catch class def do else enum extends false final finally for
        given if implicit lazy match new null object override private protected return sealed super
        then this throw trait true try type val var while with yield""",
        function=_ANNOTATIONS + p.after(r"""(?:private|protected)(?:\[\w++\])? override final
        implicit inline transparent""") + r"def[ \t]++([^\s(\[:]++)",
        comments=p.NESTED_SLASHES,
        strings=rf"(?:s|f|raw)?{p.RAW_TRIPLE}|(?:s|f|raw){_DOLLAR_DOUBLE}|(?<=\w){_DOLLAR_DOUBLE}"
        rf"|{p.DOUBLE}|{p.CHARACTER}",
        holes=_DOLLAR_HOLES, imports=p.DOTTED_IMPORT,
        verbatim=r"(?<=[\s({])<([\w:-]++)[\s>][\s\S]{0,2000}?</\1>",  # XML
        word=r"[^\W\d]\w*+|`[^`\n]{1,200}+`", sigils="`", fixed="<-"),
    Row("dart", "Dart", ".dart", "dart", programs="dart",
        keywords="""abstract as assert async await bool break case catch class const continue
        default do double dynamic else enum extends factory false final finally for if implements in
        int is late mixin new null required rethrow return static super switch this throw true try
        typedef var void while with yield""",
        function=r"(?!(?:if|else|for|while|switch|return|await|throw|const|final|var|new|case)\b)"
        r"(?:[\w.<>?]++,?(?<![^\w>?,])[ \t]++){1,8}(?<!, )"
        r"([\w.]++)(?:(?:<[^()\n]{0,100}>)?\(|(?<![A-Z])[ \t]++=>)|(?:\S++ ){1,4}?get (\w++)",
        comments=p.NESTED_SLASHES,
        strings="|".join(("r" + p.block("'''", "'''"), "r" + p.block('"""', '"""'),
                          r"""r'[^'\n]*+'?|r"[^"\n]*+"?""",
                          p.TRIPLES, _DOLLAR_DOUBLE, _DOLLAR_SINGLE)),
        holes=_DOLLAR_HOLES,
        imports=r"""(?:import|export|part(?: of)?) ['"][^;]{0,1000}+;|library\b[\w. ]*+;""",
        word=r"(?!\d)[\w$]++", member_marks=". .."),
    # Its keywords are among those of C and C++ here, so that C is found in Objective-C.
    Row("objective-c", "Objective-C", ".m .mm", "objective-c objective-cpp objc objcpp",
        keywords="""bool break case catch char class const continue default delete do double else
        enum extern false finally float for goto if in int interface long namespace new nil NULL
        nullptr private protected public readonly return self short sizeof static struct super
        switch template this throw true try typedef typename unsigned virtual void while""",
        function=rf"[-+][ \t]*+\([^\n{{;]{{1,200}}?\)[ \t]*+(\w++)[^;{{]{{0,1000}}+;?\s*+\{{"
        rf"|{p.C_FUNCTION}",
        strings=f"{p.CPP_RAW}|[@L]?{p.DOUBLE}|{p.CHARACTER}",
        imports=r"#[ \t]*+(?:include|import|pragma)\b[^\n]*+|@import [\w.]++",
        word=r"(?!\d)[\w$]++", member_marks=". -> ::"),
    Row("zig", "Zig", ".zig", "zig",
        keywords="""align and anytype bool break catch comptime const continue defer else enum
        errdefer error export extern f32 f64 false fn for i16 i32 i64 i8 if inline isize null opaque
        or orelse packed pub return struct switch test true try type u16 u32 u64 u8 undefined union
        unreachable usize var void volatile while""",
        function=p.after("pub export extern inline noinline") + r"(?:fn[ \t]++(\w++)|(test)\b)",
        comments=p.SLASH_LINE, strings=rf"\\\\[^\n]*+|@?{p.DOUBLE}|{p.CHARACTER}",
        imports=r"(?:pub )?const \w++ = @import\([^()\n]*+\)[\w.]*+;", fixed=r"@\w++"),
    Row("solidity", "Solidity", ".sol", "solidity",
        keywords="""abstract address assembly bool break bytes bytes32 bytes4 calldata catch
        constant constructor continue contract delete do else emit enum event external false for
        function if immutable int int256 interface internal is let library mapping memory modifier
        new override payable private public pure require return returns revert storage string struct
        super this true try uint uint128 uint16 uint160 uint256 uint32 uint64 uint8 unchecked using
        view virtual while""",
        function=r"(?:(?:function|modifier)[ \t]++|(?=(?:constructor|receive|fallback)\b))(\w++)",
        strings=f"(?:hex|unicode)?(?:{p.DOUBLE}|{p.SINGLE})",
        imports=r"(?:import|pragma)\b[^;]{0,2000}+;", word=r"(?!\d)[\w$]++"),
    Row("groovy", "Groovy", ".groovy .gradle .gvy", "groovy gradle", programs="groovy",
        keywords="""abstract as boolean break case catch char class continue def default do double
        else enum extends false finally float for if implements in instanceof int interface long new
        null private protected public return short static super switch this throw throws true try
        var void while""",
        function=p.C_FUNCTION, comments=rf"{p.SLASHES}|^#![^\n]*+",
        strings=f"{p.TRIPLES}|{_DOLLAR_DOUBLE}|{p.SINGLE}|{p.REGEX}",
        holes=_DOLLAR_HOLES, imports=p.DOTTED_IMPORT),
    Row("haxe", "Haxe", ".hx", "haxe",
        keywords="""abstract break case cast catch class continue default do else enum extends
        extern false final for function if implements in inline interface macro new null override
        private public return static super switch this throw true try typedef untyped var while""",
        function=p.after("public private static inline override macro dynamic final extern")
        + r"function[ \t]++(\w++)",
        strings=rf"~/(?:[^\\/\n]|\\.){{1,400}}+/|{p.LONG_DOUBLE}|{p.LONG_SINGLE}",
        holes=_DOLLAR_HOLES, imports=p.DOTTED_IMPORT),
    Row("d", "D", ".d .di", "d", programs="rdmd",
        keywords="""alias assert auto bool break byte case cast catch char class const continue
        default delegate do double else enum extern false final finally float for foreach function
        goto if immutable in int interface is long mixin new nothrow null out override private
        protected public pure ref return scope short static struct super switch template this throw
        true try typeof ubyte uint ulong union unittest ushort version void while with""",
        function=p.C_FUNCTION, comments=f"{p.SLASHES}|{p.nested('/+', '+/')}",
        strings=rf'r"[^"]*+"?|`[^`]*+`?|{p.LONG_DOUBLE}|{p.CHARACTER}',
        imports=r"(?:(?:public |private |static )?import|module) [\w\s.,:=]{1,2000}+;"),
    Row("vala", "Vala", ".vala", "vala",
        keywords="""abstract as async bool break case catch char class const construct continue
        default delegate do double else enum false finally float for foreach if in int interface is
        namespace new null out override owned private protected public ref return signal static
        string struct switch this throw throws true try uint unowned var virtual void weak while
        yield""",
        function=p.C_FUNCTION, strings=f"{p.RAW_TRIPLE}|@?{p.DOUBLE}|{p.CHARACTER}",
        holes=f"{p.DOLLAR_PARENTHESES}|{p.DOLLAR_NAME}", imports=r"using [\w.]++;"),
    Row("shader", "Shader", ".glsl .hlsl .wgsl .metal .frag .vert .cl", "glsl hlsl wgsl metal",
        keywords="""bool break case const continue default discard do double else f32 false float
        float2 float3 float3x3 float4 float4x4 fn for half i32 if in inout int ivec2 ivec3 ivec4 let
        mat2 mat3 mat4 out return static struct switch true u32 uint uniform unsigned var varying
        vec2 vec3 vec4 void while""",
        function=p.C_FUNCTION, imports=r"#[ \t]*+(?:include|pragma|version|extension)\b[^\n]*+"),
)
# fmt: on
