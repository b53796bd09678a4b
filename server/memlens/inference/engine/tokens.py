"""Text to tokens, and tokens to windows that fit a model's context."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from memlens.base.errors import MemlensError


@dataclass(frozen=True)
class Encoded:
    ids: list[int]  # begins with the start-of-text token, which has no span
    starts: list[int]
    ends: list[int]


@dataclass(frozen=True)
class Window:
    """The model reads ids[start:stop], and the tokens from `first_scored` on get a score."""

    start: int
    first_scored: int
    stop: int

    @property
    def lead_in(self) -> int:
        return self.first_scored - self.start


class Vocabulary:
    """A model's own tokenizer, or the one that transformers rebuilds, which may drop steps."""

    def __init__(self, folder: str, *, rebuilt: bool = False) -> None:
        wrapper = AutoTokenizer.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False
        )
        backend = getattr(wrapper, "backend_tokenizer", None)
        start = wrapper.bos_token_id if wrapper.bos_token_id is not None else wrapper.eos_token_id
        if (
            backend is None
            or start is None
            or not backend.encode("x", add_special_tokens=False).ids
        ):
            raise MemlensError(
                f"{folder} has no usable tokenizer. Save the model's tokenizer there with "
                "tokenizer.save_pretrained(); it needs a start or end-of-text token."
            )
        self._start: int = start
        self._wrapper, self._folder = wrapper, folder
        self.special_ids = {start, *wrapper.all_special_ids}
        own = Path(folder, "tokenizer.json")
        is_own = own.exists() and not rebuilt
        self._tokenizer = Tokenizer.from_str(own.read_text("utf-8") if is_own else backend.to_str())
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.post_processor = None  # it would trim white space from the spans
        self._tokenizer.encode_special_tokens = True  # <|endoftext|> in a user's code is text

    def encode(self, text: str) -> Encoded:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        spans = encoding.offsets
        return Encoded([self._start, *encoding.ids], [s for s, _ in spans], [e for _, e in spans])

    def encode_bare(self, text: str) -> Encoded:
        self._tokenizer.encode_special_tokens = False
        try:
            whole = self.encode(text)
        finally:
            self._tokenizer.encode_special_tokens = True
        return Encoded(whole.ids[1:], whole.starts[1:], whole.ends[1:])

    def render(self, chat: list[dict[str, Any]], tools: list[dict[str, Any]]) -> str | None:
        """Give None where there is no chat template, or it refuses these messages."""
        try:
            return str(self._wrapper.apply_chat_template(chat, tools=tools or None, tokenize=False))
        except (ValueError, TypeError, TemplateError):
            return None

    def encode_chat(self, message: str) -> list[int]:
        """A user's message in the model's chat template. Special tokens in it stay text."""
        if not self._wrapper.chat_template:
            raise MemlensError(f"{self._folder} has no chat template. Use an instruction model.")
        chat = [{"role": "user", "content": "\0"}]
        frame = self._wrapper.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        before, after = (
            self._wrapper.encode(part, add_special_tokens=False) for part in frame.split("\0")
        )
        return [*before, *self.encode(message).ids[1:], *after]

    def decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=False))

    def beginning_with(self, text: str) -> list[int]:
        return [n for n, spelling in enumerate(self.spellings) if spelling.startswith(text)]

    @cached_property
    def spellings(self) -> list[str]:
        return self.spell(list(range(self._tokenizer.get_vocab_size())))

    def spell(self, ids: list[int]) -> list[str]:
        spellings: list[str] = self._tokenizer.decode_batch(
            [[i] for i in ids], skip_special_tokens=False
        )
        return spellings


def windows(length: int, context: int) -> list[Window]:
    """Score each token once. After the first window, a quarter of the context is lead-in."""
    found: list[Window] = []
    first_scored = 1
    while first_scored < length:
        start = 0 if not found else first_scored - max(1, context // 4)
        stop = min(start + context, length)
        found.append(Window(start, first_scored, stop))
        first_scored = stop
    return found
