"""Greedy or sampled decoding in batches. A row leaves its batch as soon as it is done.

While every row follows its draft, one pass checks several tokens of each. A draft changes how soon
an answer comes, and never what it is.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor

from memlens.inference.engine.kv_cache import kv_cache
from memlens.inference.engine.network import Network
from memlens.inference.engine.tokens import Vocabulary
from memlens.inference.messages import Prompt, Written

_CHECKED_TOKENS = 128  # in one pass, over all rows


@dataclass
class _Row:
    prompt: str
    ids: list[int]
    held_back: str  # the prompt's last token, with which the answer must begin
    limit: int
    stop: re.Pattern[str]
    temperature: float
    generator: torch.Generator  # its own, so that its batch does not change its sample
    draft: list[int]  # a guess at what it will write
    written: list[int] = field(default_factory=list)
    text: str = ""

    def guess(self) -> list[int]:
        """What follows in the draft: as many tokens as have just agreed with it."""
        agreed, place = 0, 0
        for stop, token in enumerate(self.draft, start=1):
            if token == self.written[-1]:
                pairs = zip(reversed(self.draft[:stop]), reversed(self.written), strict=False)
                run = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
                if run > agreed:
                    agreed, place = run, stop
        room = self.limit - len(self.written) - 1
        return self.draft[place : place + min(agreed, room)] if agreed > 1 else []


class Decoder:
    def __init__(self, network: Network, vocabulary: Vocabulary, *, can_undo: bool) -> None:
        """`can_undo` is whether tokens can be taken back out of the model's cache."""
        self._step, self._tensor, self._context = network.step, network.tensor, network.context
        self._vocabulary, self._can_undo = vocabulary, can_undo

    def write(self, prompts: list[Prompt], batch_tokens: int) -> list[Written]:
        rows = [self._row(prompt) for prompt in prompts]
        for batch in _batches([row for row in rows if row.limit > 0], batch_tokens):
            self._decode(batch)
        return [
            Written(row.prompt, row.text, len(row.written) >= row.limit, self._is_full(row))
            for row in rows
        ]

    def _is_full(self, row: _Row) -> bool:
        return len(row.ids) + len(row.written) >= self._context

    def _row(self, given: Prompt) -> _Row:
        vocabulary, held_back, context, temperature = (
            self._vocabulary,
            "",
            given.context,
            given.temperature,
        )
        starts = vocabulary.encode(context).starts
        if len(starts) > given.context_tokens:
            context = context[starts[-given.context_tokens] - 1 :].partition("\n")[2]
        prompt = context + given.opening
        if given.is_chat:
            ids = vocabulary.encode_chat(prompt)
        else:
            ids = vocabulary.encode(prompt).ids
            # Some vocabularies join `):` and the line break after it into one token.
            if len(ids) > 2 and (last := vocabulary.spell(ids[-1:])[0]) and prompt.endswith(last):
                ids, held_back = ids[:-1], last
        limit, stop = min(given.limit, self._context - len(ids)), re.compile(given.stop)
        generator = torch.Generator().manual_seed(given.seed)
        uses_draft = given.draft and self._can_undo and not temperature
        guess = vocabulary.encode(prompt + given.draft).ids[len(ids) :] if uses_draft else []
        return _Row(prompt, ids, held_back, limit, stop, temperature, generator, guess)

    def _decode(self, rows: list[_Row]) -> None:
        logits, mask, cache = self._read([tuple(row.ids) for row in rows])
        for row, own in zip(rows, logits, strict=True):
            if row.held_back:
                allowed = self._tensor(self._vocabulary.beginning_with(row.held_back))
                own[allowed[_choose(row, own[allowed])]] = torch.inf
        chosen = [[_choose(row, own)] for row, own in zip(rows, logits, strict=True)]
        while True:
            going = [n for n, r in enumerate(rows) if all(self._extend(r, t) for t in chosen[n])]
            if not going:
                return
            if len(going) < len(rows):
                cache.reorder_cache(self._tensor(going))
                rows, mask = [rows[n] for n in going], mask[going]
            chosen, mask, cache = self._advance(rows, mask, cache)

    def _advance(
        self, rows: list[_Row], mask: Tensor, cache: Any
    ) -> tuple[list[list[int]], Tensor, Any]:
        """One pass. All rows gain as many tokens, so that the cache never has a gap."""
        guesses = [*takewhile(bool, (row.guess() for row in rows))]
        width = min(*map(len, guesses), _CHECKED_TOKENS // len(rows)) if guesses else 0
        if len(guesses) < len(rows):
            guesses, width = [[] for _ in rows], 0
        ids = self._tensor([r.written[-1:] + g[:width] for r, g in zip(rows, guesses, strict=True)])
        positions = mask.sum(dim=1, keepdim=True) + self._tensor([*range(width + 1)])
        mask = torch.cat([mask, torch.ones_like(ids)], dim=1)
        logits, cache = self._step(ids, mask, positions, cache, width + 1)
        if any(row.temperature for row in rows):
            chosen = [[_choose(row, own[0])] for row, own in zip(rows, logits, strict=True)]
            return chosen, mask, cache
        best = logits.argmax(dim=2)
        right = int((best[:, :-1] == ids[:, 1:]).all(dim=0).cumprod(dim=0).sum())
        if right < width:
            cache.crop(right - width)
            mask = mask[:, : right - width]
        return best[:, : right + 1].tolist(), mask, cache

    def _read(self, prompts: list[tuple[int, ...]]) -> tuple[Tensor, Tensor, Any]:
        """Logits, attention mask and cache. Samples of one prompt share its forward pass."""
        distinct = list(dict.fromkeys(prompts))
        width = max(map(len, distinct))
        ids = self._tensor([[0] * (width - len(one)) + list(one) for one in distinct])
        mask = self._tensor([[0] * (width - len(one)) + [1] * len(one) for one in distinct])
        positions = (mask.cumsum(dim=1) - 1).clamp(min=0)
        cache = kv_cache(ids.device.type) if self._can_undo else None
        logits, cache = self._step(ids, mask, positions, cache, 1)
        places = self._tensor([distinct.index(one) for one in prompts])
        if len(distinct) < len(prompts):
            cache.reorder_cache(places)
        return logits[places, 0], mask[places], cache

    def _extend(self, row: _Row, token: int) -> bool:
        """Whether the row goes on after this token."""
        if token in self._vocabulary.special_ids:
            return False
        row.written.append(token)
        # Alone, a token can lose its leading space, so it is decoded after the one before it.
        lead = self._vocabulary.decode(row.ids[-1:])
        row.text = self._vocabulary.decode(row.ids[-1:] + row.written)[len(lead) :]
        row.text = row.text.removeprefix(row.held_back)
        return len(row.written) < row.limit and not row.stop.search(row.text)


def _choose(row: _Row, logits: Tensor) -> int:
    if row.temperature and logits.max() < torch.inf:
        # Gumbel noise: the argmax is then a draw from the softmax.
        uniform = torch.rand(len(logits), generator=row.generator).to(logits.device)
        logits = logits / row.temperature - uniform.log_().neg_().log_()
    return int(logits.argmax())


def _batches(rows: list[_Row], tokens: int) -> Iterator[list[_Row]]:
    batch: list[_Row] = []
    for row in sorted(rows, key=lambda row: len(row.ids)):
        longest = len(row.ids) + max(other.limit for other in (row, *batch))
        if batch and longest * (len(batch) + 1) > tokens:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch
