"""Pythia in llama.cpp, through its C library. The layouts are those of two releases."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch

# Where each release shows its version, and keeps its library.
_RELEASES = {
    "conda-forge": ("conda-meta/llama.cpp-9222-*", "lib/libllama.so"),
    "native": ("llama_cpp_python-0.3.24.dist-info", "llama_cpp/lib/libllama.so"),
}
_MAX_TOKENS = 1_024
_NAMES = {
    "embed_in": "token_embd",
    "final_layer_norm": "output_norm",
    "embed_out": "output",
    "lm_head": "output",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "query_key_value": "attn_qkv",
    "dense": "attn_output",
    "dense_h_to_4h": "ffn_up",
    "dense_4h_to_h": "ffn_down",
}


def find_library(release: str, folder: Path) -> Path:
    mark, library = _RELEASES[release]
    if not any(folder.glob(mark)):
        raise SystemExit(f"{folder} has no {mark}. docs/speed.md says how to install it.")
    return folder / library


def convert(network: Any, kind: str, path: Path) -> None:
    """Matrices as F32, F16 or Q8_0. It has no tokenizer, since it is given ids."""
    config, writer = network.config, gguf.GGUFWriter(path, "gptneox")
    heads = config.num_attention_heads
    rotated = config.rope_parameters["partial_rotary_factor"] * config.hidden_size / heads
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_rope_dimension_count(int(rotated))
    writer.add_head_count(heads)
    writer.add_parallel_residual(config.use_parallel_residual)
    writer.add_layer_norm_eps(config.layer_norm_eps)
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("none")
    for name, tensor in network.state_dict().items():
        *place, part, role = name.split(".")
        if part == "query_key_value":  # from head by head, to all queries, keys and values
            tensor = tensor.view(heads, 3, -1).transpose(0, 1).reshape(tensor.shape)
        stored = gguf.GGMLQuantizationType[kind if tensor.dim() == 2 else "F32"]
        block = f"blk.{place[2]}." if "layers" in place else ""
        content = gguf.quantize(tensor.numpy(), stored)
        writer.add_tensor(f"{block}{_NAMES[part]}.{role}", content, raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


class _Options(ctypes.Structure):
    """Either struct of options, which is passed by value. Only some numbers are changed."""

    _fields_ = (("numbers", ctypes.c_int32 * 128),)


class _Batch(ctypes.Structure):
    _fields_ = (
        ("count", ctypes.c_int32),
        *((name, ctypes.c_void_p) for name in ("ids", "embeddings", "places", "counts", "owners")),
        ("wants_logits", ctypes.c_void_p),
    )


def load(
    library: Path, model: Path, vocabulary: int, *, exact_attention: bool
) -> Callable[[list[int]], torch.Tensor]:
    llama, pointer = ctypes.CDLL(str(library)), ctypes.c_void_p

    def call(name: str, result: Any, *arguments: Any) -> Any:
        function = llama[f"llama_{name}"]
        function.restype = result
        answer = function(*arguments)
        return pointer(answer) if result is pointer else answer

    call("backend_init", None)
    weights = call(
        "model_load_from_file", pointer, bytes(model), call("model_default_params", _Options)
    )
    options = call("context_default_params", _Options)
    options.numbers[:3] = [_MAX_TOKENS] * 3  # the context, and both sizes of batch
    options.numbers[5:7] = [torch.get_num_threads()] * 2
    if exact_attention:
        options.numbers[11] = 0  # no flash attention
        options.numbers[24:26] = [0, 0]  # keys and values in fp32
    context = call("init_from_model", pointer, weights, options)

    def logits(ids: list[int]) -> torch.Tensor:
        tokens, wanted = np.array(ids, np.int32), np.ones(len(ids), np.int8)
        batch = _Batch(len(ids), tokens.ctypes.data, wants_logits=wanted.ctypes.data)
        call("memory_clear", None, call("get_memory", pointer, context), False)
        if status := call("decode", ctypes.c_int32, context, batch):
            raise RuntimeError(f"llama_decode returned {status}")
        first = call("get_logits", ctypes.POINTER(ctypes.c_float), context)
        return torch.from_numpy(np.ctypeslib.as_array(first, (len(ids), vocabulary)))

    return logits
