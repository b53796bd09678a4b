"""Greedy or sampled decoding in batches. A row leaves its batch as soon as it is done."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from memlens.model.engine.tokens import Vocabulary

# From ids, an attention mask, positions and a cache: the next token's logits, and the new cache.
Step = Callable[[Tensor, Tensor, Tensor, Any], tuple[Tensor, Any]]

_BATCH_TOKENS = 10_000  # of prompts and answers together, which bounds the key-value cache


@dataclass
class _Row:
    prompt: str
    ids: list[int]
    held_back: str  # the prompt's last token, with which the answer must begin
    limit: int
    stop: re.Pattern[str]
    temperature: float
    generator: torch.Generator  # its own, so that its batch does not change its sample
    written: list[int] = field(default_factory=list)
    text: str = ""


class Decoder:
    def __init__(self, step: Step, vocabulary: Vocabulary, context: int, device: str) -> None:
        self._step, self._vocabulary, self._context, self._device = (
            step,
            vocabulary,
            context,
            device,
        )

    def write(self, prompts: list[dict[str, Any]]) -> list[tuple[str, str, bool, bool]]:
        rows = [self._row(**prompt) for prompt in prompts]
        for batch in _batches([row for row in rows if row.limit > 0]):
            self._decode(batch)
        return [
            (row.prompt, row.text, len(row.written) >= row.limit, self._is_full(row))
            for row in rows
        ]

    def _is_full(self, row: _Row) -> bool:
        return len(row.ids) + len(row.written) >= self._context

    def _row(
        self,
        context: str,
        context_tokens: int,
        opening: str,
        limit: int,
        stop: str,
        is_chat: bool,
        temperature: float,
        seed: int,
    ) -> _Row:
        vocabulary, held_back = self._vocabulary, ""
        starts = vocabulary.encode(context).starts
        if len(starts) > context_tokens:
            context = context[starts[-context_tokens] - 1 :].partition("\n")[2]
        prompt = context + opening
        if is_chat:
            ids = vocabulary.encode_chat(prompt)
        else:
            ids = vocabulary.encode(prompt).ids
            # Some vocabularies join `):` and the line break after it into one token.
            if len(ids) > 2 and (last := vocabulary.spell(ids[-1:])[0]) and prompt.endswith(last):
                ids, held_back = ids[:-1], last
        limit, generator = min(limit, self._context - len(ids)), torch.Generator().manual_seed(seed)
        return _Row(prompt, ids, held_back, limit, re.compile(stop), temperature, generator)

    def _decode(self, rows: list[_Row]) -> None:
        logits, mask, cache = self._read([tuple(row.ids) for row in rows])
        for row, own in zip(rows, logits, strict=True):
            if row.held_back:
                allowed = self._tensor(self._vocabulary.beginning_with(row.held_back))
                own[allowed[_choose(row, own[allowed])]] = torch.inf
        while True:
            chosen = [_choose(row, own) for row, own in zip(rows, logits, strict=True)]
            going = [n for n, row in enumerate(rows) if self._extend(row, chosen[n])]
            if not going:
                return
            if len(going) < len(rows):
                cache.reorder_cache(self._tensor(going))
                rows, mask = [rows[n] for n in going], mask[going]
            ids = self._tensor([row.written[-1:] for row in rows])
            positions = mask.sum(dim=1, keepdim=True)
            mask = torch.cat([mask, torch.ones_like(ids)], dim=1)
            logits, cache = self._step(ids, mask, positions, cache)

    def _read(self, prompts: list[tuple[int, ...]]) -> tuple[Tensor, Tensor, Any]:
        """Logits, attention mask and cache. Samples of one prompt share its forward pass."""
        distinct = list(dict.fromkeys(prompts))
        width = max(map(len, distinct))
        ids = self._tensor([[0] * (width - len(one)) + list(one) for one in distinct])
        mask = self._tensor([[0] * (width - len(one)) + [1] * len(one) for one in distinct])
        logits, cache = self._step(ids, mask, (mask.cumsum(dim=1) - 1).clamp(min=0), None)
        places = self._tensor([distinct.index(one) for one in prompts])
        if len(distinct) < len(prompts):
            cache.reorder_cache(places)
        return logits[places], mask[places], cache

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

    def _tensor(self, values: list[Any]) -> Tensor:
        return torch.tensor(values, device=self._device)


def _choose(row: _Row, logits: Tensor) -> int:
    if row.temperature and logits.max() < torch.inf:
        # Gumbel noise: the argmax is then a draw from the softmax.
        uniform = torch.rand(len(logits), generator=row.generator).to(logits.device)
        logits = logits / row.temperature - uniform.log_().neg_().log_()
    return int(logits.argmax())


def _batches(rows: list[_Row]) -> Iterator[list[_Row]]:
    batch: list[_Row] = []
    for row in sorted(rows, key=lambda row: len(row.ids)):
        longest = len(row.ids) + max(other.limit for other in (row, *batch))
        if batch and longest * (len(batch) + 1) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch
