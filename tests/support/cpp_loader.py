"""Runs a SavedModel as TF Serving does: in TensorFlow's C++ loader, with XLA disabled.

    python cpp_loader.py SITE_PACKAGES < job.pickle > answers.pickle

Only the standard library is imported, so the process has no Python TensorFlow. `served.py`
writes the jobs. A tensor is `(dtype, shape, values)`, with TensorFlow's number for the dtype.
"""

import array
import ctypes
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

STRING = 7
TYPE_CODES = {1: "f", 3: "i", 9: "q", 10: "b"}
STRING_SIZE = 24


class Port(ctypes.Structure):
    _fields_ = [("operation", c_void_p), ("index", c_int)]


class Buffer(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("length", c_size_t)]


class Runtime:
    def __init__(self, site_packages):
        self.site_packages = Path(site_packages)
        self.libraries = [
            ctypes.CDLL(str(self.site_packages / "tensorflow" / name), ctypes.RTLD_GLOBAL)
            for name in ("libtensorflow_framework.so.2", "libtensorflow_cc.so.2")
        ]
        self.call("_ZN10tensorflow21DisableXlaCompilationEv")

    def call(self, name, *arguments, returns=c_void_p):
        # Indexing makes a new function object, so threads do not share its return type.
        function = self.libraries[-1][name]
        function.restype = returns
        result = function(*arguments)
        return c_void_p(result) if returns is c_void_p else result

    def checked(self, name, *arguments):
        status = self.call("TF_NewStatus")
        result = self.call(name, *arguments, status)
        if self.call("TF_GetCode", status, returns=c_int):
            message = self.call("TF_Message", status, returns=c_char_p)
            raise RuntimeError(message.decode(errors="replace"))
        return result

    def load_text_ops(self, name):
        path = self.site_packages / "tensorflow_text/python/ops" / name
        self.checked("TF_LoadLibrary", bytes(path))

    def op_list(self):
        """The serialized `OpList` of every registered op."""
        buffer = Buffer.from_address(self.call("TF_GetAllOpList").value)
        return ctypes.string_at(buffer.data, buffer.length)

    def to_c(self, dtype, shape, values):
        if dtype == STRING:
            data = bytes(STRING_SIZE * len(values))
        else:
            data = array.array(TYPE_CODES[dtype], values).tobytes()
        sizes = (c_int64 * len(shape))(*shape)
        tensor = self.call("TF_AllocateTensor", dtype, sizes, len(shape), c_size_t(len(data)))
        start = self.call("TF_TensorData", tensor).value
        ctypes.memmove(start, data, len(data))
        for index, value in enumerate(values if dtype == STRING else ()):
            cell = c_void_p(start + index * STRING_SIZE)
            self.call("TF_StringInit", cell)
            self.call("TF_StringCopy", cell, value, c_size_t(len(value)))
        return tensor

    def from_c(self, tensor):
        dtype = self.call("TF_TensorType", tensor, returns=c_int)
        rank = self.call("TF_NumDims", tensor, returns=c_int)
        shape = [self.call("TF_Dim", tensor, axis, returns=c_int64) for axis in range(rank)]
        start = self.call("TF_TensorData", tensor).value or 0
        size = self.call("TF_TensorByteSize", tensor, returns=c_size_t)
        if dtype != STRING:
            data = ctypes.string_at(start, size) if size else b""
            return dtype, shape, array.array(TYPE_CODES[dtype], data).tolist()
        count = self.call("TF_TensorElementCount", tensor, returns=c_int64)
        cells = [c_void_p(start + index * STRING_SIZE) for index in range(count)]
        return dtype, shape, [self._string(cell) for cell in cells]

    def _string(self, cell):
        size = self.call("TF_StringGetSize", cell, returns=c_size_t)
        return ctypes.string_at(self.call("TF_StringGetDataPointer", cell), size)


class Model:
    def __init__(self, runtime, folder):
        self.runtime, self.graph = runtime, runtime.call("TF_NewGraph")
        options, tags = runtime.call("TF_NewSessionOptions"), (c_char_p * 1)(b"serve")
        arguments = options, None, folder.encode(), tags, 1, self.graph, None
        self.session = runtime.checked("TF_LoadSessionFromSavedModel", *arguments)

    def _ports(self, names):
        ports = []
        for name in names:
            node, index = name.encode().split(b":")
            operation = self.runtime.call("TF_GraphOperationByName", self.graph, node)
            ports.append(Port(operation, int(index)))
        return (Port * len(ports))(*ports)

    def run(self, feeds, fetches):
        """The fetched tensors, or the error's message."""
        runtime = self.runtime
        inputs = (c_void_p * len(feeds))(*(runtime.to_c(*tensor) for tensor in feeds.values()))
        outputs = (c_void_p * len(fetches))()
        fed = self._ports(feeds), inputs, len(feeds)
        fetched = self._ports(fetches), outputs, len(fetches)
        try:
            runtime.checked("TF_SessionRun", self.session, None, *fed, *fetched, None, 0, None)
        except RuntimeError as error:
            return str(error)
        return [runtime.from_c(c_void_p(output)) for output in outputs]


def main():
    runtime, job = Runtime(sys.argv[1]), pickle.load(sys.stdin.buffer)
    for name in job["text_ops"]:
        runtime.load_text_ops(name)
    if "folder" not in job:
        return runtime.op_list()
    model, start_together = Model(runtime, job["folder"]), threading.Barrier(job["threads"])
    # Like the server's warm-up, this has each signature's graph optimized once.
    for request in {tuple(request[1]): request for request in job["requests"]}.values():
        model.run(*request)
    with ThreadPoolExecutor(job["threads"], initializer=start_together.wait) as pool:
        answers = list(pool.map(lambda request: model.run(*request), job["requests"]))
    mapped = Path("/proc/self/maps").read_text()
    assert "pywrap" not in mapped
    assert job["text_ops"] or "tensorflow_text" not in mapped
    return answers


if __name__ == "__main__":
    pickle.dump(main(), sys.stdout.buffer)
