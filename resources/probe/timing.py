"""Times each backend on each shape in a child process of its own, so that a crash or a hang costs one figure.

Children compile side by side, and take the GPU one at a time to be timed.
"""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any

Json = dict[str, Any]
BYTES_FOR_A_CHILD = 3 << 30


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:400]


def time_in_child(backend: str, fields: Json, parent: Connection) -> None:
    try:
        import torch
        from attention_kernels import KERNELS
        from attention_problem import Shape, measure, random_inputs

        shape = Shape(**fields)
        KERNELS[backend](shape, random_inputs(shape))()
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
        parent.send({})
        parent.recv()
        parent.send(measure(KERNELS[backend], shape))
    except Exception as error:  # A kernel may refuse a shape in any way.
        parent.send({"failure": describe(error)})


def look_in_child(parent: Connection) -> None:
    try:
        import torch

        parent.send({"device": torch.cuda.get_device_name(), "free_bytes": torch.cuda.mem_get_info()[0]})
    except Exception as error:
        parent.send({"failure": describe(error)})


class Child:
    """A function in a process of its own, which answers through a pipe."""

    def __init__(self, function: Callable[..., None], *arguments: Any) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["torch"])
        self.pipe, other_end = context.Pipe()
        self.process = context.Process(target=function, args=(*arguments, other_end))
        self.process.start()
        other_end.close()

    def answer(self, seconds: float) -> Json:
        try:
            if self.pipe.poll(seconds):
                return self.pipe.recv()
            return {"failure": f"no answer within {seconds:g} s"}
        except (EOFError, OSError):
            self.process.join(5)
            return {"failure": f"the process died with status {self.process.exitcode}"}

    def end(self) -> None:
        self.process.kill()
        self.process.join()


def time_kernels(request: Json, emit: Callable[[Json], None]) -> None:
    seconds = request["seconds"]
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    scout = Child(look_in_child)
    gpu = scout.answer(seconds)
    scout.end()
    if "failure" in gpu:
        emit({"event": "no_gpu", "message": gpu["failure"]})
        return
    emit({"event": "device", "name": gpu["device"]})

    def compiled(job: tuple[str, Json]) -> tuple[Child, Json]:
        child = Child(time_in_child, job[0], job[1]["shape"])
        answer = child.answer(seconds)
        if "failure" in answer:
            child.end()
        return child, answer

    jobs = [(backend, problem) for backend in request["backends"] for problem in request["problems"]]
    cores = os.cpu_count() or 1
    at_once = max(1, min(2 * cores, gpu["free_bytes"] // BYTES_FOR_A_CHILD))
    for start in range(0, len(jobs), at_once):
        batch = jobs[start : start + at_once]
        with ThreadPoolExecutor(cores) as pool:
            ready = list(pool.map(compiled, batch))
        for (backend, problem), (child, answer) in zip(batch, ready, strict=True):
            if "failure" not in answer:
                child.pipe.send("go")
                answer = child.answer(seconds)
                child.end()
            emit({"event": "timing", "backend": backend, "layer": problem["layer"], "step": problem["step"]} | answer)
