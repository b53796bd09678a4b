"""What memlens can do with a PEFT adapter, told from its files and without torch.

An adapter that is run wrongly usually acts like its base, and so looks clean. One that cannot be
run as it was trained is therefore refused. Its reference is cached as the base itself, so the two
share their loaded weights only if switching the adapter off gives exactly the base.
"""

import importlib.util
from pathlib import Path
from typing import Any

import msgspec

from memlens.base.errors import MemlensError
from memlens.base.storage import read_json

_MERGE = "Merge it into its base where it was trained, and give that folder."
_REFUSED_OPTIONS = {
    "alora_invocation_tokens": (
        "is an activated LoRA (aLoRA). It acts only after its invocation tokens, so code would "
        "look clean whatever it has learned. memlens cannot examine it."
    ),
    "arrow_config": "routes among other adapters (Arrow). Examine each of those instead.",
    "megatron_config": f"is for Megatron's layers. {_MERGE}",
}
# Values of init_lora_weights. The second kind changes the base's weights, and PEFT repeats that on
# loading. The others, such as LoRA-GA, CorDA and PiSSA's random variant, it cannot repeat.
_INITS_BESIDE_THE_BASE = (True, False, "gaussian", "eva", "orthogonal", "mica", "nora")
_REPEATABLE_INITS = ("pissa", "olora")
# Any other option may change the base, as layer_replication and kasa_config do.
_OPTIONS_BESIDE_THE_BASE = {
    *("peft_type", "peft_version", "task_type", "inference_mode", "auto_mapping"),
    *("base_model_name_or_path", "revision", "init_lora_weights", "eva_config"),
    *("r", "rank_pattern", "lora_alpha", "alpha_pattern", "lora_dropout", "lora_bias"),
    *("target_modules", "target_parameters", "exclude_modules", "fan_in_fan_out"),
    *("layers_to_transform", "layers_pattern", "use_rslora", "use_dora", "ensure_weight_tying"),
    # Every config has these. Trained biases show among the tensors.
    *("bias", "megatron_core", "qalora_group_size"),
}


class _AddedToken(msgspec.Struct):
    id: int


class _TokenModel(msgspec.Struct):
    vocab: dict[str, int] | list[msgspec.Raw] = []


class _Tokenizer(msgspec.Struct):
    model: _TokenModel
    added_tokens: list[_AddedToken] = []


def read_config(folder: Path, name: str) -> dict[str, Any]:
    """Give the adapter's options, or refuse it with the reason."""
    config: dict[str, Any] = read_json(folder / "adapter_config.json")
    if refusal := _refusal(config):
        raise MemlensError(f"{name} {refusal}")
    return config


def _refusal(config: dict[str, Any]) -> str | None:
    if config.get("peft_type") != "LORA" or importlib.util.find_spec("peft") is None:
        return (
            f"is a {config.get('peft_type')} adapter. memlens loads LoRA adapters, "
            "with peft installed; merge any other kind into its base and give that folder."
        )
    if (task := config.get("task_type")) not in (None, "CAUSAL_LM"):
        return f"is an adapter for {task}. memlens examines only models that write text, CAUSAL_LM."
    for option, refusal in _REFUSED_OPTIONS.items():
        if config.get(option):
            return refusal
    if (init := _init(config)) not in _INITS_BESIDE_THE_BASE + _REPEATABLE_INITS:
        return (
            f"was trained on a base that init_lora_weights={init!r} changed in a way that memlens "
            f"cannot repeat. {_MERGE}"
        )
    return None


def _init(config: dict[str, Any]) -> object:
    init = config.get("init_lora_weights") or False
    return init.lower() if isinstance(init, str) else init


def switches_off(adapter: Path, base: Path) -> bool:
    """Whether the base with this adapter loaded and switched off is exactly the base."""
    config = read_json(adapter / "adapter_config.json")
    rows = read_json(base / "config.json").get("vocab_size", 0)
    return (
        _init(config) in _INITS_BESIDE_THE_BASE
        and all(option in _OPTIONS_BESIDE_THE_BASE for option in config if config[option])
        and all(".lora_" in name for name in tensor_shapes(adapter))
        and grown_vocabulary(adapter, base) <= rows
    )


def tensor_shapes(adapter: Path) -> dict[str, list[int]]:
    from safetensors import SafetensorError, safe_open

    file = adapter / "adapter_model.safetensors"
    try:
        with safe_open(file, "np") as tensors:
            names = tensors.keys()
            return {name: tensors.get_slice(name).get_shape() for name in names}
    except (OSError, SafetensorError) as error:
        raise MemlensError(f"Cannot read {file}: {error}. Save or download it again.") from error


def grown_vocabulary(adapter: Path, base: Path) -> int:
    """Count the tokens of the adapter's tokenizer if it has more than its base's, or give 0."""
    count = token_count(adapter)
    return count if count and count > token_count(base) else 0


def token_count(folder: Path) -> int:
    """Count the ids of a folder's tokenizer. It is 0 where the files do not say."""
    file, added = folder / "tokenizer.json", folder / "added_tokens.json"
    if not file.exists():
        return max(read_json(added).values(), default=-1) + 1 if added.exists() else 0
    try:
        tokenizer = msgspec.json.decode(file.read_bytes(), type=_Tokenizer)
    except (OSError, msgspec.DecodeError) as error:
        raise MemlensError(f"Cannot read {file}: {error}. Save or download it again.") from error
    return max([len(tokenizer.model.vocab), *(token.id + 1 for token in tokenizer.added_tokens)])
