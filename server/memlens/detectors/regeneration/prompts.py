"""What a model is shown of a function, and where its answer ends."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memlens.detectors.regeneration.code import Code, parse_function
from memlens.detectors.regeneration.logic import has_real_logic
from memlens.inference.messages import Prompt
from memlens.syntax.functions import Function

CONTEXT_TOKENS = 250
MAX_CHARACTERS = 3_000
_CONTEXT_CHARACTERS = 4_000  # more than CONTEXT_TOKENS can cover


@dataclass(frozen=True)
class Subject:
    """A function to write back, with the text of the file or cell that holds it."""

    function: Function
    source: str
    code: Code

    @property
    def signature(self) -> str:
        """From the start of its first line to where its body begins."""
        return self.function.text[: self.function.signature_span[1]]

    @property
    def context(self) -> str:
        start = self.function.start
        return self.source[max(0, start - _CONTEXT_CHARACTERS) : start]

    def prompt(self, *, with_context: bool) -> Prompt:
        indent = len(self.signature) - len(self.signature.lstrip(" \t"))
        if self.function.language.name == "python":
            end = r"[^\s#)\]}]"
        else:
            end = r"(?:\}|end\b)" if self._has_closer else r"[^\s)\]}]"
        # Room for a longer version, in coarse steps so that an edit keeps the cached answer.
        limit = 64 * (len(self.function.text) // 160 + 2)
        context = self.context if with_context else ""
        stop, body = rf"\n[ \t]{{0,{indent}}}{end}", self.function.text[len(self.signature) :]
        return Prompt(context, CONTEXT_TOKENS, self.signature, limit, stop, draft=body)

    def version(self, continuation: str, is_cut: bool = False) -> Code | None:
        """The function that the model wrote, unless it never finished one."""
        head = self.function.text[slice(*self.function.signature_span)]
        for body in self._endings(continuation, is_cut):
            if (code := parse_function(self.function.language, head + body)) and code.tokens:
                return code
        return None

    def shown(self, continuation: str, code: Code | None) -> str:
        """The model's version from the start of its line, whether or not it is finished."""
        if code is None:
            return self.signature + continuation
        return self.signature[: self.function.signature_span[0]] + code.text

    @property
    def _has_closer(self) -> bool:
        return self.signature.endswith("{") or self.function.language.name == "ruby"

    def _endings(self, continuation: str, is_cut: bool) -> Iterator[str]:
        if self._has_closer:
            closer = r"\bend\b" if self.function.language.name == "ruby" else r"\}"
            yield from (continuation[: match.end()] for match in re.finditer(closer, continuation))
        else:
            stop = re.search(self.prompt(with_context=False).stop, continuation)
            if is_cut and not stop:
                return  # any prefix of a Python function may parse
            body = continuation[: stop.start()] if stop else continuation
            # Comments at the end belong to whatever the model went on to write.
            yield re.sub(r"(\n[ \t]*(#[^\n]*)?)+$", "", body)


def subject_of(function: Function, source: str) -> Subject | str:
    """The subject, or why the function is left out."""
    if len(function.text) > MAX_CHARACTERS:
        return f"it has more than {MAX_CHARACTERS:,} characters"
    code = parse_function(function.language, function.text[function.signature_span[0] :])
    if code is None:
        return "it does not parse by itself"
    return Subject(function, source, code) if has_real_logic(code) else "it has no real logic"
