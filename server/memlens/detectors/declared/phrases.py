"""The English in which comments say where code came from, and that which only sounds like it."""

import re
from enum import Enum, auto


class Force(Enum):
    """How surely a phrase says that code was taken."""

    SURE = auto()
    TAKING = auto()  # of code, or of values at run time
    LOOSE = auto()  # of code, or of an idea
    LABEL = auto()  # it only points somewhere


_BETWEEN = (
    r"(?:,? (?:\w+ly|over|here|out|straight|verbatim|wholesale|almost|as.is|in part|in|and \w+"
    r"|& \w+|and \w+ly \w+|to [\w+#]+|with \w+(?: \w+)?|\([^()]{1,40}\)|\w{3,9}\.? \d{4}),?){0,3}"
)
_PHRASES = {
    Force.SURE: (
        r"(?:(?:back-?)?ported|adapted|stolen?|vendored|cribbed|pinched|ripped|snarfed|nicked"
        rf"|swiped|lifted|transliterated){_BETWEEN}(?: from\b|:)"
        r"|(?:(?:back)?port|adaptation|vendored (?:copy|version)) (?:of|from)\b"
    ),
    Force.TAKING: (
        r"(?:copied|(?:copy|cut)(?:.| and | & |.n.)pasted?|pasted"
        r"|borrow(?:ed|s)?|taken|forked|adopted)"
        rf"{_BETWEEN} from\b"
        r"|(?:copy|fork) (?:of|from)\b(?! (?:the|this) (?:licen|GNU|MPL|software))"
        r"|(?:modified|adapted|simplified|stripped.down|trimmed(?:.down)?) (?:version|copy) of\b"
        r"|(?:code|implementation) (?:is |was )?(?:from|by)\b|originally (?:from|part of)\b"
        r"|derived from software contributed to\b|derivative work of\b"
    ),
    Force.LOOSE: (
        r"(?:derived|derives|extracted|modified|imported|sourced|obtained|translated|converted"
        rf"|pulled|grabbed|inlined|comes|came|originate[sd]){_BETWEEN} from\b"
        rf"|based{_BETWEEN} (?:on|upon|off(?: of)?)\b|translation of\b"
        r"|(?:original|upstream) (?:code|source|implementation|version|file)"
        r"(?: (?:is|was|can be found|found))?(?: (?:at|from|in|here)\b|:)"
        r"|originally (?:written|developed|implemented|published) (?:for|in|at)\b"
    ),
    Force.LABEL: (
        r"(?:source|src|origin|original|upstream|via) ?:|(?<=@)source\b|from\b"
        r"|credits?(?: goes| go)?(?: to\b|:)|courtesy(?: of)?\b|thanks(?: to)?\b"
        r"|via\b|found (?:at|here|on)\b"
    ),
}
PHRASE = re.compile(
    "\\b(?<!-)(?=[a-gilm-v])(?:"
    + "|".join(f"(?P<{f.name}>{p})" for f, p in _PHRASES.items())
    + ")",
    re.IGNORECASE,
)
SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\be\.g)(?<!\bi\.e)[.!?;](?: |$)")
ABOUT_CODE = re.compile(
    r"(?i)\b(?:code|implementations?|functions?|methods?|class(?:es)?|modules?|routines?|macros?"
    r"|logic|tests?|regexp?|snippet|polyfill|helpers?|parser|portions?|parts?|following|below"
    r"|this (?:file|package|crate|library|script|type|struct|trait|interface|program|software))\b"
)
# With only these before it, a phrase is about the code beside the comment.
NO_SUBJECT = re.compile(
    r"(?i)(?:\W|\w+ly\b|(?:this|these|it|its|it's|all|most|much|some|of|is|are|was|were|has|have"
    r"|been|an?|the|and|but|note|nb|uses|contains|includes"
    r"|just|also|almost|straight|direct|near|more|or|less|very|in|part|two|three|one|i|we)\b)*+"
)
NOT_DONE = re.compile(
    r"(?i)(?:\b(?:not|never|no longer|be|being|if|when|unless|whether|gets?|than|instead of)|n't)"
    r"(?: \w+){0,2} $|\btodo\b\W*(?:port|copy|use|add|take) "
)
# What is taken is then an example, a fact or an idea.
NOT_CODE = re.compile(
    r"(?i)\b(?:ideas?|inspir\w+|examples?|values?|defaults?|names?|numbers?|limits?|behaviou?r"
    r"|documentation|docs|descriptions?|comments?|quote|text|icons?|images?|approach)"
    r"(?: (?:is|are|was|were|here|below|above|\w+ly))* ?\W?$|\bexample of\b"
)
AN_ACCOUNT = re.compile(
    r"(?i)\b(?:ideas?|discussions?|descriptions?|information|advice|suggestions?|explanations?"
    r"|comments?|findings|analysis|reports?|recommendations?|guidance|observations?|data)\b"
)
# A person's theorem or method is an idea, as is whatever is cited like a paper.
CITATION = re.compile(r"(?i)\[\d+\]|\bet al\b|\bpages? \d")
AN_IDEA = re.compile(
    r"(?i)\b(?:theorem|principles?|approach|technique|formula|rule|law|guide|book|paper|idea"
    r"|algorithm|heuristic|suggestion|advice|design|model)\b"
)
# Who is thanked may stand before the link.
THANKS = re.compile(r"(?i)credit|courtesy|thanks")
THANKED = re.compile(r"(?:@?[A-Z][\w.]*,? ){0,3}@?[A-Z][\w.]*[:,]? [<(\[]?")
# With no subject, these are said of code more often than of ideas.
REWORKING = re.compile(r"(?i)extracted|modified|translat|fork |port ")
# After a bare "From", a name is an origin if it is all that is said, or leads to some code.
NAME_ALONE = re.compile(r"(?:[A-Z][a-z]+[A-Z]*(?: v?[\d.]+)?$|[A-Z]\w+(?:'s|:) \S*[/.]\w)")
SUBCLASS = re.compile(r"(?i)\b(?:class|classes|exception|type)\W+(?:\w+ )?$")
# A number such as #12 is of the project's own issue or pull request.
OWN_THREAD = re.compile(r"(?<![\w/.])#\d")
CREDIT = re.compile(r"(?i)source|credit|courtesy|original")
# A port of a server, or a copy of a value, is none of these.
NOUN_PHRASE = re.compile(r"(?i)(?:port|copy|fork|translation) ")
IS_ONE = re.compile(r"(?i)(?:^| is )an? (?:\S+ ){0,3}$")
LINK_MARKUP = re.compile(r"\[[^\]]*\]\($|<a href=|\{@link|<see href=")
WHOLE_FILE = re.compile(r"(?i)\bthis (?:\w+ )?(?:file|module|package|crate|library|script)\b")
