"""Times exports in TensorFlow's C++ loader, which is what TF Serving runs.

It reads a job from `benchmarks.requests`, in a process of its own without Python's TensorFlow.
"""

import pickle
import sys
import time

from tests.support.cpp_loader import STRING, Model, Runtime

_ROUNDS = 7


class TimedRuntime(Runtime):
    """Counts only the time in the session, since building its tensors from Python is slow."""

    seconds = 0.0

    def checked(self, name, *arguments):
        started = time.process_time()
        result = super().checked(name, *arguments)
        self.seconds += time.process_time() - started
        return result


def main():
    site_packages, exports, workloads = pickle.load(sys.stdin.buffer)
    runtime = TimedRuntime(site_packages)

    def seconds(model, feed, fetches, batches):
        runtime.seconds = 0.0
        for texts in batches:
            answer = model.run({feed: (STRING, [len(texts)], texts)}, fetches)
            assert not isinstance(answer, str), answer
        return runtime.seconds / len(batches)

    def best_times(folder, *ports):
        model = Model(runtime, folder)
        return [min(seconds(model, *ports, each) for _ in range(_ROUNDS)) for each in workloads]

    pickle.dump([best_times(*export) for export in exports], sys.stdout.buffer)


if __name__ == "__main__":
    main()
