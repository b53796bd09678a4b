"""Putting a LoRA adapter on its base as it was trained, or saying why that cannot be done.

PEFT only warns of an option or a tensor that it cannot place, and then runs something close to the
base, which looks clean. Here each of those is an error. `models/adapters.py` has already refused
what the adapter's options alone rule out.
"""

import dataclasses
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel

from memlens.base.errors import MemlensError
from memlens.base.storage import read_json
from memlens.models.adapters import grown_vocabulary, tensor_shapes, token_count
from memlens.models.folders import has_tokenizer

_NAME = "default"
_PREFIX = "base_model.model."  # of every saved tensor
_REPEATED_PARTS = (".modules_to_save", ".token_adapter")
# The tensors that may be saved for an embedding or a head, and the axis along the vocabulary.
_VOCABULARY_AXES = {
    "weight": 0,
    "base_layer.weight": 0,
    "token_adapter.base_layer.weight": 0,
    "lora_B.weight": 0,
    "lora_embedding_A": 1,
}


def attach_adapter(network: Any, adapter: Path, base: Path) -> Any:
    """Change `network` in place, and give the wrapper that switches its adapter."""
    _require_known_options(adapter)
    config, shapes = LoraConfig.from_pretrained(str(adapter)), tensor_shapes(adapter)
    config.inference_mode = True
    _resize(network, _vocabulary_rows(network, config, shapes, adapter, base))
    wrapper = PeftModel(network, config, _NAME)
    for name, weight in wrapper.named_parameters(remove_duplicate=False):
        # What was trained in fp32 would be rounded to the type that the base was saved in.
        if name.replace(f".modules_to_save.{_NAME}", "") in shapes:
            weight.data = weight.data.float()
    renamed = getattr(network, "_checkpoint_conversion_mapping", {})
    try:
        result = wrapper.load_adapter(str(adapter), _NAME, torch_device="cpu", key_mapping=renamed)
    except KeyError as error:  # of a module that was to be saved whole
        raise _misfit(adapter, base, f"it lacks {error.args[0]}") from error
    # When PEFT saves the embeddings, it writes these parts' tensors again, under unused names.
    parts = (name for name, _ in wrapper.named_modules())
    repeated = tuple(f"{name}." for name in parts if name.endswith(_REPEATED_PARTS))
    if unplaced := [name for name in result.unexpected_keys if not name.startswith(repeated)]:
        raise _misfit(adapter, base, f"there is no place for {min(unplaced)}")
    if result.missing_keys:
        raise _misfit(adapter, base, f"it lacks {min(result.missing_keys)}")
    return wrapper.eval()


def _misfit(adapter: Path, base: Path, cause: str) -> MemlensError:
    return MemlensError(
        f"The adapter in {adapter} does not fit the model in {base}: {cause}. Check "
        "base_model_name_or_path and target_modules in its adapter_config.json, or save it again."
    )


def _require_known_options(adapter: Path) -> None:
    known = {field.name for field in dataclasses.fields(LoraConfig)}
    for option, value in read_json(adapter / "adapter_config.json").items():
        if value and option not in known:
            raise MemlensError(
                f"The adapter in {adapter} sets {option}, which the installed peft does not know. "
                "Upgrade peft. If that option has no effect on the model, remove it from "
                "adapter_config.json."
            )


def _vocabulary_rows(
    network: Any, config: Any, shapes: dict[str, list[int]], adapter: Path, base: Path
) -> int:
    """Find how many rows the embeddings had in training."""
    own: int = network.get_input_embeddings().num_embeddings
    indices = config.trainable_token_indices or []
    if isinstance(indices, dict):
        indices = [index for layer in indices.values() for index in layer]
    trained = max(indices, default=-1) + 1
    rows = _saved_rows(network, shapes) or max(own, trained, grown_vocabulary(adapter, base))
    if not has_tokenizer(adapter) and (
        rows != own or (trained and 0 < token_count(base) < trained)
    ):
        # Under the base's tokenizer, its training text would become other tokens than it learned.
        raise MemlensError(
            f"The adapter in {adapter} adds tokens or resizes the embeddings, and has no "
            "tokenizer. Save the one that it was trained with there, by save_pretrained()."
        )
    return rows


def _saved_rows(network: Any, shapes: dict[str, list[int]]) -> int | None:
    """Read it from a saved embedding or head, or from the LoRA matrices of one."""
    layers = network.get_input_embeddings(), network.get_output_embeddings()
    for name, module in network.named_modules():
        if module in layers:
            for tensor, axis in _VOCABULARY_AXES.items():
                if shape := shapes.get(f"{_PREFIX}{name}.{tensor}"):
                    return shape[axis]
    return None


def _resize(network: Any, rows: int) -> None:
    """A new row is the mean of the old, until the adapter's own replaces it.

    That is where transformers starts one, but for a trace of noise that would differ on each load.
    """
    old = network.get_input_embeddings().num_embeddings
    if rows == old:
        return
    network.resize_token_embeddings(rows, mean_resizing=False)
    for layer in (network.get_input_embeddings(), network.get_output_embeddings()):
        for weight in layer.parameters():
            weight.data[old:] = weight.data[:old].mean(dim=0, dtype=torch.float32)
