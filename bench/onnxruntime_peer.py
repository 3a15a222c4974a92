"""Inference in ONNX Runtime, with its inputs and outputs bound in advance."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from workloads import LEAKY_SLOPE, Floats, PeerResult, Workload, median_microseconds

CHUNKS = (256, 1024, 4096, 16384, 65536)


def _serialised_model(workload: Workload, weights: list[Floats]) -> bytes:
    nodes: list[onnx.NodeProto] = []

    def append(operator: str, *operands: str, alpha: float | None = None) -> None:
        nodes.append(helper.make_node(operator, [f"x{len(nodes)}", *operands], [f"x{len(nodes) + 1}"], alpha=alpha))

    for layer in range(len(weights)):
        append("Gemm", f"w{layer}")  # Unlike MatMul, it is fused with the activation that follows.
        hidden = layer + 1 < len(weights)
        if hidden and workload.leaky_with_sigmoid:
            append("LeakyRelu", alpha=LEAKY_SLOPE)
        elif hidden:
            append("Relu")
        elif workload.leaky_with_sigmoid:
            append("Sigmoid")
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("x0", onnx.TensorProto.FLOAT, ["batch", workload.widths[0]])],
        [helper.make_tensor_value_info(f"x{len(nodes)}", onnx.TensorProto.FLOAT, ["batch", workload.widths[-1]])],
        [onnx.numpy_helper.from_array(matrix.T.copy(), f"w{layer}") for layer, matrix in enumerate(weights)],
    )
    return bytes(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()
    )


def _time_with_chunks(workload: Workload, chunk: int, callers: int, threads_per_call: int) -> PeerResult:
    weights = workload.random_weights()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads_per_call
    session = onnxruntime.InferenceSession(_serialised_model(workload, weights), options, ["CPUExecutionProvider"])
    inputs = workload.random_inputs()
    outputs = np.full((workload.batch, workload.widths[-1]), np.nan, np.float32)
    bindings = []
    for first in range(0, workload.batch, chunk):
        binding = session.io_binding()
        binding.bind_cpu_input("x0", inputs[first : first + chunk])
        result = outputs[first : first + chunk]
        binding.bind_output(session.get_outputs()[0].name, "cpu", 0, np.float32, result.shape, result.ctypes.data)
        bindings.append(binding)

    def run_share(caller: int) -> None:
        for binding in bindings[caller::callers]:
            session.run_with_iobinding(binding)

    with ThreadPoolExecutor(callers) as pool:
        microseconds = median_microseconds(lambda: list(pool.map(run_share, range(callers))), budget_seconds=0.2)
    expected = workload.outputs_in_float64(weights, inputs[::257])
    if not np.allclose(outputs[::257], expected, atol=1e-4):
        raise RuntimeError("ONNX Runtime's outputs differ from float64's, so its time does not count")
    return PeerResult(microseconds, f"ONNX Runtime {onnxruntime.__version__}, chunks of {chunk}, {callers} at a time")


def measure(workload: Workload, threads: int) -> PeerResult:
    """The threads either share each chunk, or take a chunk each."""
    return min(
        _time_with_chunks(workload, chunk, callers, threads // callers) for chunk in CHUNKS for callers in {1, threads}
    )
