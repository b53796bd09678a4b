"""Which parts of a prompt may be reworded, and what a rewording must keep."""

import re
from collections.abc import Iterator

CODE_LINE = re.compile(
    r"^[ \t]*(?:(?:def|func|fn|function|class) \w+[ \t]*[(:{<\n].*|(?:import |#include|@\w).*"
    r"|from \S+ import .*|.*\)(?=\s*\{)|.*[{}];?[ \t]*|.*(?:[=(].*|\w);[ \t]*)$",
    re.MULTILINE,
)
_FENCED = re.compile(r"^```(?s:.*?)(?:^```|\Z)", re.MULTILINE)
_EXAMPLE = re.compile(r"^\s*(?:>>>|assert\b|(?:in|out)put\b.*:|\w+\(.*\)\s*$)|==|=>|->", re.I)
_QUOTED = re.compile(r"`([^`\n]+)`|\"([^\"\n]+)\"|(?<!\w)'([^'\n]+)'(?!\w)")
# Words that are spelt like code, single letters, and capitalized words within a sentence.
_NAME = re.compile(
    r"\b(?:\w*_\w+|[A-Za-z]*[a-z][A-Z]\w*|[A-Za-z]+\d\w*|\w+(?=\()|(?<![.'])[b-zB-HJ-Z](?!\.\w)"
    r"|(?<=[a-z,] )[A-Z]\w+)\b"
)
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)*")
# "One" and "first" are left out: as often as not they are no number.
_NUMBER_WORDS = {
    word: str(number)
    for number, words in enumerate(
        [
            "zero",
            "",
            "two second twice",
            "three third",
            "four fourth",
            "five fifth",
            "six sixth",
            "seven",
            "eight",
            "nine",
            "ten",
            "eleven",
            "twelve",
        ]
    )
    for word in words.split()
} | {"twenty": "20", "hundred": "100", "thousand": "1000"}
_FEWEST_WORDS = 4


def paragraphs(prompt: str) -> list[tuple[int, int]]:
    """Runs of lines of prose. Examples and code are not among them, so they stay as they are."""
    spans: list[tuple[int, int]] = []
    has_code = bool(CODE_LINE.search(prompt))
    for line, is_example in _lines(prompt):
        start, end = line.span(1)
        if is_example or (has_code and line[0][0].isspace()) or not re.search(r"[^\W\d_]", line[1]):
            continue
        gap = prompt[spans[-1][1] : start] if spans else "."
        is_next_line = gap.isspace() and gap.count("\n") == 1
        spans.append((spans.pop()[0] if is_next_line else start, end))
    return [(start, end) for start, end in spans if len(prompt[start:end].split()) >= _FEWEST_WORDS]


def lost(original: str, paraphrase: str) -> list[str]:
    """The names, numbers and examples of the original that the paraphrase lacks."""
    squeezed = "".join(paraphrase.split())
    # Examples repeat the prose's names and numbers, and would hide their loss.
    before, after = _without_examples(original), _without_examples(paraphrase)
    examples = [line[1] for line, is_example in _lines(original) if is_example]
    quoted = ["".join(groups) for groups in _QUOTED.findall(before)]
    missing = [part for part in examples + quoted if "".join(part.split()) not in squeezed]
    words = set(re.findall(r"\w+", after.lower()))
    missing += [name for name in _NAME.findall(before) if name.lower() not in words]
    missing += sorted(_numbers(before) - _numbers(after))
    return list(dict.fromkeys(missing))


def _lines(prompt: str) -> Iterator[tuple[re.Match[str], bool]]:
    """Each line, with its text as group 1, and whether it is code or part of an example."""
    fences = [match.span() for match in _FENCED.finditer(prompt)]
    is_result = False
    for line in re.finditer(r"^[ \t#/*]*(\S.*?)[ \t]*$", prompt, re.MULTILINE):
        is_fenced = any(start <= line.start() < end for start, end in fences)
        is_code = bool(_EXAMPLE.search(line[0]) or CODE_LINE.match(prompt, line.start()))
        yield line, is_fenced or is_result or is_code
        is_result = line[1].startswith(">>>")


def _without_examples(text: str) -> str:
    prose = "\n".join(line[1] for line, is_example in _lines(text) if not is_example)
    return re.sub("\"\"\"|'''", "", prose)


def _numbers(text: str) -> set[str]:
    words = _NUMBER_WORDS.keys() & re.findall(r"[a-z]+", text.lower())
    return {*_NUMBER.findall(text), *(_NUMBER_WORDS[word] for word in words)}
