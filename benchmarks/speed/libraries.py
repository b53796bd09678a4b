"""Linear layers from other libraries, each of which can stand in for the int16 kernel."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from memlens.inference.engine.precision import fast_modes

Product = Callable[[Tensor], Tensor]
_BLOCK = 32  # inputs that share a scale, as in llama.cpp's Q8_0


class Linear:
    def __init__(
        self, compile_: Callable[[Tensor], Product], weight: Tensor, bias: Tensor | None
    ) -> None:
        self._multiply, self._bias = compile_(weight.float().contiguous()), bias

    def __call__(self, hidden: Tensor) -> Tensor:
        product = self._multiply(hidden.flatten(0, -2).contiguous())
        product = product if self._bias is None else product.add_(self._bias)
        return product.reshape(*hidden.shape[:-1], -1)


def _torch_bf16(weight: Tensor) -> Product:
    halved = weight.bfloat16()
    return lambda rows: torch.nn.functional.linear(rows.bfloat16(), halved).float()


def _onednn(dtype: torch.dtype, weight: Tensor) -> Product:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype), 512)
    multiply = torch.ops.mkldnn._linear_pointwise
    return lambda rows: multiply(rows.to(dtype), packed, None, "none", [], "").float()


def _openvino(precision: str, weight: Tensor) -> Product:
    import openvino
    from openvino import opset13

    given = opset13.parameter([-1, weight.shape[1]], np.float32)
    product = opset13.matmul(given, opset13.constant(weight.numpy()), False, True)
    options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": precision}
    model = openvino.compile_model(openvino.Model(product, [given]), "CPU", options)
    return lambda rows: torch.from_numpy(model(rows.numpy(), share_inputs=True)[0])


def _onnx_runtime(operator: str, constants: dict[str, Tensor], **attributes: Any) -> Product:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # which it would send as it is imported
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    node = helper.make_node(operator, ["x", *constants], ["y"], **attributes)
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in "xy")
    stored = [numpy_helper.from_array(own.numpy(), name) for name, own in constants.items()]
    versions = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph([node], "linear", [x], [y], stored)
    model = helper.make_model(graph, opset_imports=versions, ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False
    providers = ["CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
    return lambda rows: torch.from_numpy(session.run(None, {"x": rows.numpy()})[0])


def _onnx_fp32(weight: Tensor) -> Product:
    return _onnx_runtime("MatMul", {"weight": weight.T.contiguous()})


def _onnx_int8(weight: Tensor) -> Product:
    outputs, inputs = weight.shape
    blocks = weight.view(outputs, -1, _BLOCK)
    scales = (blocks.abs().amax(dim=2, keepdim=True) / 127).clamp(min=1e-20)
    integers = ((blocks / scales).round() + 128).to(torch.uint8)
    sizes = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK}
    constants = {"weight": integers, "scales": scales.flatten()}
    # At level 4 the inputs are int8 too.
    return _onnx_runtime(
        "MatMulNBits", constants, domain="com.microsoft", accuracy_level=4, **sizes
    )


LIBRARIES = {
    "oneDNN, fp32": partial(Linear, partial(_onednn, torch.float32)),
    "OpenVINO, fp32": partial(Linear, partial(_openvino, "f32")),
    "ONNX Runtime, fp32": partial(Linear, _onnx_fp32),
    "ONNX Runtime, int8": partial(Linear, _onnx_int8),
}
if "bf16" in fast_modes("cpu"):
    LIBRARIES |= {
        "torch, bf16": partial(Linear, _torch_bf16),
        "oneDNN, bf16": partial(Linear, partial(_onednn, torch.bfloat16)),
        "OpenVINO, bf16": partial(Linear, partial(_openvino, "bf16")),
    }
