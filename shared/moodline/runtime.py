"""Single-threaded numerics. Parallelism is by process, which scales better and gives reproducible results."""

from contextlib import AbstractContextManager
from functools import cache

import onnxruntime
from threadpoolctl import ThreadpoolController

_get_threadpool_controller = cache(ThreadpoolController)


def limit_to_one_thread() -> AbstractContextManager[object]:
    """Return a context manager that limits BLAS to one thread."""
    limiter: AbstractContextManager[object] = _get_threadpool_controller().limit(limits=1, user_api="blas")
    return limiter


def create_inference_session(network: bytes) -> onnxruntime.InferenceSession:
    """Return a single-threaded CPU session for a serialized ONNX network."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
