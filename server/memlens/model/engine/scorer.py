"""One loaded model, turning texts into traces and prompts into continuations."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from memlens.errors import MemlensError
from memlens.model.engine.activations import pool_states
from memlens.model.engine.decoder import Decoder
from memlens.model.engine.loading import load_network
from memlens.model.engine.precision import DTYPES, CentredHead, MixedLinear, convert_linears
from memlens.model.engine.probe_text import CENTRING_TEXT, CHECKING_TEXT
from memlens.model.engine.tokens import Vocabulary, Window, windows
from memlens.model.trace import Trace

# In nats, without and with queries and keys in fp32. Both leave room under the 0.03 that memlens
# promises, since stranger code than the checking text errs more.
_MAX_CHECKING_ERROR = (0.015, 0.02)
_MAX_CONTEXT = 4_096
# Few distinct tensor shapes keep the CPU allocator and its kernel caches from growing.
_PAD_MULTIPLE = 16
_HEAD_ROWS = 128
_BATCH_TOKENS = {"cpu": 768, "mps": 4_096, "cuda": 16_384}
_STATISTICS = 5  # log-probability, mean, spread, top id, top log-probability


class Scorer:
    def __init__(
        self,
        folder: str,
        adapter: str | None,
        tokenizer_folder: str,
        device: str,
        stored_dtype: torch.dtype,
        modes: list[str],
    ) -> None:
        """Use the first of `modes` that keeps log-probabilities within the limit, else fp32."""
        self.device = device
        self._vocabulary = Vocabulary(tokenizer_folder)
        self._network, self._adapter = load_network(folder, adapter, stored_dtype)
        config = self._network.config.get_text_config()
        self._context = min(getattr(config, "max_position_embeddings", None) or 2_048, _MAX_CONTEXT)
        linears = convert_linears(self._network, device) if modes else []
        self._network.to(device, torch.float32)
        self._head: Callable[[Tensor], Tensor] | None = self._network.get_output_embeddings()
        self.checkpoint: Callable[[], None] = lambda: None
        with torch.inference_mode():
            if not self._head_gives_the_logits():
                self._head = None
            self.mode = self._choose_mode(linears, modes)
        for module in self._network.modules():
            if isinstance(module, nn.ModuleList):
                for layer in module:
                    layer.register_forward_pre_hook(lambda *_: self.checkpoint())

    @torch.inference_mode()
    def trace(self, texts: list[str], *, adapter: bool = True) -> list[Trace]:
        encoded = [self._vocabulary.encode(text) for text in texts]
        results = [torch.empty(len(item.ids) - 1, _STATISTICS) for item in encoded]
        jobs = [
            (n, w) for n, item in enumerate(encoded) for w in windows(len(item.ids), self._context)
        ]
        with self._adapter_switch(adapter):
            for batch in self._batches(jobs):
                rows = self._score([(encoded[n].ids, window) for n, window in batch])
                for (n, window), part in zip(batch, rows, strict=True):
                    results[n][window.first_scored - 1 : window.stop - 1] = part
        traces = []
        for item, result in zip(encoded, results, strict=True):
            log_probs, means, spreads, top_ids, top_log_probs = result.T.tolist()
            tops = self._vocabulary.spell([int(top) for top in top_ids])
            traces.append(
                Trace(item.starts, item.ends, log_probs, means, spreads, tops, top_log_probs)
            )
        if not all(trace.is_finite for trace in traces):
            raise MemlensError(
                f"The model's probabilities in {self.mode} are not numbers. "
                "Try --precision fp32; if that fails too, its weights are damaged."
            )
        return traces

    @torch.inference_mode()
    def write(
        self, prompts: list[dict[str, Any]], *, adapter: bool = True
    ) -> list[tuple[str, str, bool, bool]]:
        with self._adapter_switch(adapter):
            return Decoder(self._step, self._vocabulary, self._context, self.device).write(prompts)

    @torch.inference_mode()
    def pool(self, text: str, weights: list[float], *, adapter: bool = True) -> Tensor:
        with self._adapter_switch(adapter):
            encoded = self._vocabulary.encode(text)
            return pool_states(
                self._network.base_model, encoded, weights, self._context, self.device
            )

    def _step(self, ids: Tensor, mask: Tensor, positions: Tensor, cache: Any) -> tuple[Tensor, Any]:
        given = {
            "attention_mask": mask,
            "position_ids": positions,
            "cache": cache,
            "use_cache": True,
        }
        if self._head is None:
            output = self._network(input_ids=ids, logits_to_keep=1, **given)
            return output.logits[:, -1], output.cache
        output = self._network.base_model(input_ids=ids, **given)
        return self._head(output[0][:, -1]), output.cache

    def _adapter_switch(self, on: bool) -> AbstractContextManager[Any]:
        return nullcontext() if on or self._adapter is None else self._adapter.disable_adapter()

    def _padded(self, length: int) -> int:
        return min(-(-length // _PAD_MULTIPLE) * _PAD_MULTIPLE, self._context)

    def _batches(self, jobs: list[tuple[int, Window]]) -> Iterator[list[tuple[int, Window]]]:
        batch: list[tuple[int, Window]] = []
        for job in sorted(jobs, key=lambda job: job[1].stop - job[1].start):
            width = self._padded(job[1].stop - job[1].start - 1)
            full = width * (len(batch) + 1) > _BATCH_TOKENS[self.device]
            # Where logits must come whole from the model, one window at a time bounds them.
            if batch and (full or self._head is None):
                yield batch
                batch = []
            batch.append(job)
        if batch:
            yield batch

    def _score(self, batch: list[tuple[list[int], Window]]) -> list[Tensor]:
        """For each window, statistics of shape (scored tokens, _STATISTICS)."""
        # The last token predicts nothing. Padding follows the text, so no mask is needed.
        inputs = [ids[window.start : window.stop - 1] for ids, window in batch]
        width = self._padded(max(map(len, inputs)))
        padded = torch.tensor(
            [row + [0] * (width - len(row)) for row in inputs], device=self.device
        )
        states = self._states(padded)  # (batch, width, hidden size or vocabulary)
        spans = [(w.first_scored - 1 - w.start, w.stop - 1 - w.start) for _, w in batch]
        rows = torch.cat([states[n, low:high] for n, (low, high) in enumerate(spans)])
        targets = [token for ids, w in batch for token in ids[w.first_scored : w.stop]]
        statistics = self._reduce(rows, torch.tensor(targets, device=self.device))
        return list(torch.split(statistics, [high - low for low, high in spans]))

    def _states(self, ids: Tensor) -> Tensor:
        if self._head is None:
            logits: Tensor = self._network(input_ids=ids, use_cache=False).logits
            return logits
        hidden: Tensor = self._network.base_model(input_ids=ids, use_cache=False)[0]
        return hidden

    def _reduce(self, rows: Tensor, targets: Tensor) -> Tensor:
        """Summarize each row's distribution, holding logits for _HEAD_ROWS rows at most."""
        result = torch.empty(len(rows), _STATISTICS, device=self.device)
        block = torch.zeros(_HEAD_ROWS, rows.shape[1], device=self.device)
        for low in range(0, len(rows), _HEAD_ROWS):
            self.checkpoint()
            count = min(_HEAD_ROWS, len(rows) - low)
            block[:count] = rows[low : low + count]
            logits = self._head(block[: -(-count // 32) * 32]) if self._head else block
            # A few rows at a time stay in the CPU's cache through all the passes over them.
            step = 8 if self.device == "cpu" else _HEAD_ROWS
            for first in range(0, count, step):
                last = min(first + step, count)
                place = slice(low + first, low + last)
                result[place] = _summarize(logits[first:last], targets[place])
        return result.cpu()

    def _ids(self, text: str) -> Tensor:
        return torch.tensor(
            [self._vocabulary.encode(text).ids[: self._context]], device=self.device
        )

    def _head_gives_the_logits(self) -> bool:
        """Some architectures scale or cap logits after the head."""
        ids = self._ids("return x + 1")
        if self._head is None or self._network.base_model is self._network:
            return False
        hidden = self._states(ids)
        if hidden.shape[-1] != getattr(self._head, "in_features", hidden.shape[-1]):
            return False
        ours, theirs = self._head(hidden), self._network(input_ids=ids, use_cache=False).logits
        return ours.shape == theirs.shape and torch.allclose(ours, theirs, rtol=1e-5, atol=1e-5)

    def _choose_mode(self, linears: list[MixedLinear], modes: list[str]) -> str:
        if not modes:
            return "fp32"
        exact_head = self._head
        output_layer = set(self._network.get_output_embeddings().modules())
        body = [linear for linear in linears if linear not in output_layer]
        exact = self._checking_log_probs()
        typical = self._states(self._ids(CENTRING_TEXT))[0, 1:].mean(dim=0)
        ladder = [(mode, spare) for mode in modes for spare in (False, True)]
        for mode, spare in (*ladder, ("fp32", False)):
            for linear in body:
                linear.dtype = DTYPES["fp32" if spare and linear.is_sensitive else mode]
            self._head = exact_head
            if mode == "fp32":
                break
            if isinstance(exact_head, MixedLinear):
                self._head = CentredHead(exact_head, typical, DTYPES[mode])
            if (self._checking_log_probs() - exact).abs().mean() <= _MAX_CHECKING_ERROR[spare]:
                break
        if self._head is not exact_head:
            self._network.set_output_embeddings(nn.Identity())  # frees the uncentred weights
            linears = body
        for linear in linears:
            linear.settle(self.device)
        return f"{mode}+qk32" if spare else mode

    def _checking_log_probs(self) -> Tensor:
        ids = self._vocabulary.encode(CHECKING_TEXT).ids[: self._context]
        return self._score([(ids, Window(0, 1, len(ids)))])[0][:, 0]


def _summarize(logits: Tensor, targets: Tensor) -> Tensor:
    # A banned token has a logit of -inf, and 0 * -inf would spoil the mean.
    log_probs = logits.log_softmax(dim=1).clamp_(min=-1e4)
    weighted = log_probs.exp().mul_(log_probs)
    mean = weighted.sum(dim=1)
    variance = weighted.mul_(log_probs).sum(dim=1) - mean.square()
    top_log_prob, top_id = log_probs.max(dim=1)
    chosen = log_probs.gather(1, targets[:, None])[:, 0]
    return torch.stack(
        [chosen, mean, variance.clamp(min=0).sqrt(), top_id.float(), top_log_prob], dim=1
    )
