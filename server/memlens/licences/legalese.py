"""Telling what a sentence does, where no rule explains it.

These patterns never name a licence. They only say that some terms are there, so that the code
does not pass under a milder licence. Each is matched against a sentence's words in their normal
spelling, which has no articles, with `_` for every word that a rule explains.
"""

import re

COPYRIGHT = re.compile(r"(?i)copyright|©|\(c\) *\d|rights reserved")  # in text as it is written
# "Licence", in the languages that headers are most often written in.
_FOREIGN_LICENCE = (
    r"\w*lizenz\w*|licen[cz]ia\w+|licencj\w+|lisenssi\w*|lisans\w*"
    r"|лиценз\w+|ліценз\w+|\w*(?:许可|授权|許可|授權|ライセンス|許諾|라이선스|라이센스)\w*"
)
_FOREIGN_BAN = (
    r"interdite?s?|verboten|untersagt|prohibid[ao]s?|proibid[ao]s?|vietat[ao]|verboden|zabronion\w+"
    r"|запрещ\w+|\w*(?:严禁|嚴禁|未经|未經|商用|商业用|無断|禁じ|무단)\w*"
    r"|vertraulich\w*|confidentiel\w*|confidencial\w*"
)
# Permission, passing on, selling and commerce, in those languages.
_FOREIGN_TERMS = (
    r"\w*(?:genehmig|erlaub|gestatte|weitergabe|vervielfält|verkauf|kommerziell|nutzungs)\w*"
    r"|(?:autoris?z?a[tcçz]|autorizz|distribuci|distribuiç|distribuzi|permiso|permissão|permesso)\w*"
    r"|comercial(?:es)?|commerci(?:ales?|eel)|toestemming|zgod[ay]|\w*(?:коммерч|разрешен|распростран)\w*"
    r"|\w*(?:禁止|不得|仅供|僅供|仅限|僅限|转载|轉載|転載|再配布|許可|営利|금지|배포)\w*"
)
_LICENCE = rf"(?:sub)?licens(?:e|es|ed|ee|ees|or|ing)|eula|{_FOREIGN_LICENCE}"
_WORK = r"(?:software|code|source|files?|programs?|library|works?|materials?|module|product)"
_PASSING_ON = (
    r"(?:re)?distribut\w+|sold|(?:re)?sell\w*|sale|resale|reproduc(?:e|ed|tion)|disclos\w+"
    r"|sublicens\w+|publish(?:ed)?|reverse engineer\w*|decompil\w+"
)
_USING = r"used?|using|cop(?:y|ied|ying)|modif(?:y|ied|ications?)|shared?|incorporated"
_FORBIDDING = (
    r"(?:may|must|shall|can|could|do|will|should) (?:not|never)|cannot|don t|can t"
    r"|not (?:allowed|permitted|authori[sz]ed|licensed)|no part|no one may"
)
_FIELD = (
    r"commercial\w*|profit|research|academic|educational|personal|evaluation|military|weapons?"
    r"|nuclear|evil|surveillance|compet\w+|customers?|subscri\w+|employees|paid|paying"
    r"|business(?:es)?|companies|hobbyists?|students?|individuals"
)


def _near(*parts: str, words: int = 8) -> str:
    """Match these parts in order, with at most some words between each and the next."""
    return rf" (?:\S+ ){{0,{words}}}?".join(f"(?:{part})" for part in parts)


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b")


_RESTRICTION = _any_of(
    r"non ?commercial\w*|non ?profit (?:use|purposes)|trade secrets?|all other rights",
    r"commercial (?:use|usage|exploitation|redistribution) (?:\S+ ){0,5}(?:requires?|only|not)",
    r"not for (?:commercial|re)?(?: use|sale|distribution|production use)|internal use only by",
    r"(?:proprietary|confidential) (?:and|information|property|material|to|source code)",
    rf"(?:strictly|company|highly) confidential|^confidential$|^proprietary$|{_FOREIGN_BAN}",
    _near(rf"this {_WORK} (?:is|are|contains)", "proprietary|confidential|unpublished", words=3),
    _near("unauthori[sz]ed", rf"{_PASSING_ON}|copying|use of this", words=2),
    _near(_FORBIDDING, _PASSING_ON, rf"it|{_WORK}|without|copies|in whole|for", words=6),
    _near(rf"you|licensee|this {_WORK}|software|it", _FORBIDDING, _PASSING_ON, words=5),
    _near(_FORBIDDING, _USING, rf"{_FIELD}|permission|consent|train\w*", words=10),
    _near(r"(?:may|shall) not", _USING, r"production", words=6),
    _near(rf"you (?:{_FORBIDDING})", _USING, rf"(?:this|these) {_WORK}|software", words=4),
    _near(r"this (?:software|work|program)|^software", _FORBIDDING, _USING, words=4),
    _near(rf"{_USING}|{_PASSING_ON}", r"(?:is|are) (?:\w+ly )?(?:prohibited|forbidden)", words=14),
    _near(rf"{_USING}|free|provided|{_LICENCE}", "only|solely|exclusively", _FIELD, words=4),
    _near(rf"for (?:\S+ )?(?:{_FIELD})", "(?:use|purposes?|uses|usage) only", words=3),
    _near(r"without|requires?|obtain", r"written|prior|express", "permission|consent", words=2),
    _near(r"must|need to|have to|requires?", r"pay|purchase|buy|royalt\w+|paid", words=2),
    r"no (?:permission|license|rights?) (?:is|are) granted|restricted rights",
    r"not to be (?:used|copied|sold|(?:re)?distributed) (?:for|without|by)",
)
_PAID_LICENCE = _any_of(_near(r"valid|paid|purchase|commercial|enterprise", _LICENCE, words=2))
# Beside a copyright line, a sentence is a term if it has a limit and something to limit.
_LIMIT = _any_of(
    r"not|no|never|cannot|t|only|solely|exclusively|unless|except|without|must|shall",
    r"requir\w+|needs?|restrict\w+|limited|prohibit\w*|forbid\w*|illegal|unlawful|exclud\w+",
    r"ends? when|expires?|terminat\w+|revo[ck]\w+|due",
)
_LIMITED = _any_of(
    rf"{_PASSING_ON}|{_FIELD}|{_LICENCE}|copying|copies|copy|share|rights?|permi(?:ssion|tted)",
    r"agreement|contract|consent|approval|open source|terms|fees?|authori[sz]ed|partners?",
    r"be used (?:only )?(?:by|with|on)|only for use",
    rf"(?:use|usage) (?:of this|is|in|by|at|only|requires)|(?:use|run|read) this {_WORK}",
    r"you (?:may|can|must)|this (?:software|work|program) (?:may|can|must|shall|is)",
)
_TERM_BY_ITSELF = _any_of(
    r"nda|non disclosure|shareware|freeware|closed source|source available|unpublished",
    r"unlicensed|copyleft|purchase|terms of (?:service|use)",
    r"property of|(?:personal|private|academic|educational|evaluation) (?:use|purposes)",
    _FOREIGN_TERMS,
)
# A sentence with one of these is about the code's workings.
_TECHNICAL = _any_of(
    r"functions?|methods?|class(?:es)?|structs?|macros?|headers?|modules?|api|apis|variables?",
    r"objects?|pointers?|threads?|buffers?|compil\w+|generated|edit|tests?|values?|bytes?|returns?",
    r"directly|instead|bugs?|scripts?|arrays?|strings?|imports?|implementation|supports?|call\w*",
    r"examples?|events?",
)
# In a licence file, a sentence is a term if it has any duty or limit.
_DUTY = _any_of(
    r"must|shall|may (?:not|only)|cannot|can t",
    r"(?:is|are) not (?:granted|permitted|allowed|licensed)",
    r"no (?:rights?|license|permission)|only (?:be|for|if|by|in|with|on)|do not (?:use|copy|sell)",
    r"(?:is|are) (?:\w+ly )?(?:limited|restricted|prohibited|forbidden|excluded|required|due)",
    r"(?:requires?|needs?) (?:\S+ ){0,3}(?:agreement|license|permission|payment|consent)",
    r"does not (?:apply|extend)|terminates?|expires?|notwithstanding",
    r"fees?|appl(?:y|ies) only|royalt(?:y|ies) (?:is|of)",
    _FOREIGN_TERMS,
)
# Every permissive licence asks for these.
_CREDIT = _any_of(
    r"notices?|copyright|acknowledg\w+|credits?|attribution|documentation|advertising"
)
_BEYOND_CREDIT = _any_of(_FIELD, r"sell|sold|fees?|permission from|consent|source code must")
_DISCLAIMER = _any_of(r"warrant\w+|liab\w+|damages|trademarks?|responsib\w+|endorse\w*")
# Put into the middle of a licence's own sentence, each of these changes what it grants.
# Capitalised, a field of use is more likely a name, as in "Acme Research".
_NARROWING_WORD = _any_of(r"(?i:not|never|non|only|solely|except|excluding|unless|fee)", _FIELD)
_GRANT = _any_of(
    _near(r"licensed|released|distributed|available|provided", "under", _LICENCE, words=7),
    _near(r"(?:subject to|governed by|covered by|terms of) \S+", rf"{_LICENCE}|agreement", words=6),
    r"licensed under|permission (?:is (?:hereby )?granted|to (?:use copy|copy|modify|distribute))",
    r"redistribution and use|same (?:terms|license) as",
    r"you (?:may|can|are free to) (?:freely )?(?:use copy|(?:re)?distribute)",
)
_LICENCE_WORD = _any_of(_LICENCE)
_LEGAL_CONTEXT = _any_of(
    _LICENCE,
    r"cc by|under|copyright\w*|terms|released|distributed|placed|dedicated|copyleft|copying",
)
# A licence's bare name in such a sentence is that of some of the code.
_SCOPE = _any_of(
    r"files?|directory|folder|portions?|parts?|now|(?:taken|derived|adapted|ported|copied) from",
    r"based on|borrowed",
)
# Here "license" is what the code works on.
_SUBJECT_MATTER = _any_of(
    r"license (?:plates?|keys?|fields?|servers?|checks?|managers?|numbers?|validation)",
    r"(?:driver s|returns|parses|reads|prints) license|\w*授权(?:回调|信息|码|登录)\w*",
)
_POINTER = _any_of(
    _near(r"see|refer|read|consult|check|found|look|view|in", r"license|copying|copyright", words=4)
    + r"(?! agreement)",
    r"(?:license|copying|copyright|readme) (?:file|txt|md|rst)|file (?:license|copying|readme)",
    r"same (?:terms|licens\w+|conditions) as (?:rest|this|project|main|parent|library|package)",
    _near(r"see|refer|read|consult", r"for|about", r"licens\w+", words=6),
    _near(r"licens\w+", r"see|refer|found in|described in|accompanying|included with", words=6),
)
_NEGATION = re.compile(
    r"\b(?:not|no longer|never|nor|unlike|instead of|rather than|(?:in)?compatible with"
    r"|formerly|previously|avoid(?:s|ing)?|without|free of)"
    r"(?: (?:is|be|been|licensed|released|distributed|covered|subject|under"
    r"|by|to|terms|of|gnu))*$"
)
_EXCLUSION = re.compile(r"(?:\w+ ){0,4}(?:does not|doesn t|no longer) (?:appl(?:y|ies)|cover)")
_CONTRIBUTOR_AGREEMENT = _any_of(r"contributor (?:license )?agreements?")
_ONE_VERSION = _any_of(r"only valid|(?:no|not) (?:\w+ )?later")
_CHOICE = _any_of(
    r"dual(?:ly)? ?licens\w+|tri licens\w+|alternatively|either|your (?:choice|option|discretion)",
    r"one of (?:following|two|these)|choice of|whichever|you (?:may|can) (?:choose|select|pick)",
)


def restricts(sentence: str) -> bool:
    """Whether it limits who may use the code, or how."""
    return bool(_RESTRICTION.search(sentence))


def speaks_of_a_paid_licence(sentence: str) -> bool:
    return bool(_PAID_LICENCE.search(sentence)) and not _SUBJECT_MATTER.search(sentence)


def limits_something(sentence: str) -> bool:
    """Whether it reads as a term, given that it stands beside a copyright line."""
    if _TECHNICAL.search(sentence) or _DISCLAIMER.search(sentence):
        return False
    is_limiting = _LIMIT.search(sentence) and _LIMITED.search(sentence)
    return bool(is_limiting or _TERM_BY_ITSELF.search(sentence))


def adds_a_duty(sentence: str) -> bool:
    """Whether it reads as a term, given that it stands in a licence."""
    if _DISCLAIMER.search(sentence):
        return False
    is_about_credit = _CREDIT.search(sentence) and not _BEYOND_CREDIT.search(sentence)
    return bool(_DUTY.search(sentence)) and not is_about_credit


def narrows(insertion: str) -> bool:
    """Whether these words, as they are written, change the sentence that they were put into."""
    return bool(_NARROWING_WORD.search(insertion)) and not COPYRIGHT.search(insertion)


def grants(sentence: str) -> bool:
    """Whether it puts the code under some terms."""
    return bool(_GRANT.search(sentence))


def speaks_of_a_licence(sentence: str) -> bool:
    return bool(_LICENCE_WORD.search(sentence)) and not _SUBJECT_MATTER.search(sentence)


def gives_a_scope(sentence: str) -> bool:
    """Whether it says which code it is about, or where that came from."""
    return bool(_SCOPE.search(sentence))


def is_legal_context(sentence: str) -> bool:
    """Whether "MIT" or "BSD" in it would mean a licence, and not a school or a system."""
    return bool(_LEGAL_CONTEXT.search(sentence))


def points_elsewhere(sentence: str) -> bool:
    """Whether it sends the reader to a licence file."""
    return bool(_POINTER.search(sentence))


def negates(preceding: str, following: str) -> bool:
    """Whether the licence between these words is one that the code is not under."""
    return bool(_NEGATION.search(preceding) or _EXCLUSION.match(following))


def is_about_contributors(sentence: str) -> bool:
    """Whether it is about an author's agreement with the project, which gives others nothing."""
    return bool(_CONTRIBUTOR_AGREEMENT.search(sentence))


def rules_out_later_versions(words: str) -> bool:
    return bool(_ONE_VERSION.search(words))


def offers_a_choice(words: str) -> bool:
    return bool(_CHOICE.search(words))
