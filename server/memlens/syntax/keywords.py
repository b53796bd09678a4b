"""The words that cannot name a variable. A word that is a keyword only in some places can."""

_C = """auto break case char const continue default do double else enum extern float for goto if
    inline int long register restrict return short signed sizeof static struct switch typedef union
    unsigned void volatile while NULL"""
_OBJECTS = "catch class false new private protected public this throw true try"
_JAVASCRIPT = f"""{_OBJECTS} await break case const continue debugger default delete do else enum
    export extends finally for function if import in instanceof let null return static super switch
    typeof var void while with yield"""
_WORDS = {
    "python": """and as assert async await break class continue def del elif else except False
        finally for from global if import in is lambda None nonlocal not or pass raise return True
        try while with yield self cls""",
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
    "go": """break case chan const continue default defer else fallthrough for func go goto if
        import interface map package range return select struct switch type var nil true false""",
    "java": f"""{_OBJECTS} abstract assert boolean break byte case char const continue default do
        double else enum extends final finally float for goto if implements import instanceof int
        interface long native null package return short static super switch synchronized throws
        transient void volatile while""",
    "ruby": """alias and begin break case class def do else elsif end ensure false for if in module
        next nil not or redo rescue retry return self super then true undef unless until when while
        yield""",
    "rust": """as async await break const continue crate dyn else enum extern false fn for if impl
        in let loop match mod move mut pub ref return self Self static struct super trait true type
        unsafe use where while""",
    "c": _C,
    "cpp": f"""{_C} {_OBJECTS} bool constexpr delete explicit friend mutable namespace noexcept
        nullptr operator template typename using virtual""",
    "csharp": f"""{_OBJECTS} abstract as base bool break byte case char checked const continue
        decimal default delegate do double else enum event explicit extern finally fixed float for
        foreach goto if implicit in int interface internal is lock long namespace null object
        operator out override params readonly ref return sbyte sealed short sizeof static string
        struct switch typeof uint ulong unsafe ushort using virtual void volatile while""",
}


def keywords(language: str) -> list[str]:
    return sorted({"_", *_WORDS[language].split()})
