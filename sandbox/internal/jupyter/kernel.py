"""Runs one Jupyter kernel, and puts its messages as E2B's clients read them."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import queue
import re
import shlex
import site
import time
import uuid
from subprocess import DEVNULL
from typing import Callable

import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

FOLDER = os.path.dirname(os.path.abspath(__file__))
PYTHON = "python3"
START_SECONDS = 120
POLL_SECONDS = 0.1
INTERRUPT_SECONDS = 5
MAX_WAITING_MESSAGES = 100_000
COLOURS = re.compile(r"\x1b\[[0-9;]*m")
FORMATS = {
    "text/plain": "text", "text/html": "html", "text/markdown": "markdown", "text/latex": "latex",
    "image/svg+xml": "svg", "image/png": "png", "image/jpeg": "jpeg", "application/pdf": "pdf",
    "application/json": "json", "application/javascript": "javascript", "e2b/data": "data", "e2b/chart": "chart",
}
# How each language quotes a string, sets a variable, and unsets one.
NODE = (json.dumps, "process.env[{}] = {};", "delete process.env[{}];")
VARIABLES = {
    "python": (repr, "__import__('os').environ[{}] = {}", "__import__('os').environ.pop({}, None)"),
    "bash": (shlex.quote, "export {}={}", "unset {}"),
    "r": (repr, "Sys.setenv({} = {})", "Sys.unsetenv({})"),
    "javascript": NODE,
    "typescript": NODE,
}


class KernelError(Exception):
    """Has the name and the value of an error after which the kernel is of no use."""


def find_spec(language: str) -> str | None:
    """Python's kernel runs bash too, unless that has its own."""
    specs = KernelSpecManager().get_all_specs()
    names = [name for name, found in specs.items() if language in (name, found["spec"]["language"].lower())]
    if PYTHON in specs and (PYTHON in names or language == "bash" and not names):
        return PYTHON
    return min(names, default=None)


def translate(message: dict) -> dict | None:
    kind, content = message["msg_type"], message["content"]
    if kind == "stream":
        return {"type": content["name"], "text": content["text"], "timestamp": time.time_ns()}
    if kind == "execute_input":
        return {"type": "number_of_executions", "execution_count": content["execution_count"]}
    if kind == "error":
        traceback = COLOURS.sub("", "\n".join(content["traceback"]))
        return {"type": "error", "name": content["ename"], "value": content["evalue"], "traceback": traceback}
    if kind not in ("execute_result", "display_data"):
        return None
    data = content["data"]
    result = {name: data.pop(mime) for mime, name in FORMATS.items() if mime in data}
    if re.fullmatch("'.*'", result.get("text", "")):  # E2B gives a string without its quotes
        result["text"] = result["text"][1:-1]
    return {"type": "result", "is_main_result": kind == "execute_result", **result, "extra": data}


class Kernel:
    def __init__(self, language: str) -> None:
        self.spec = find_spec(language) or language
        self.is_python = self.spec == PYTHON
        self.language = "python" if self.is_python else language
        self.prefix = "%%bash\n" if self.is_python and language == "bash" else ""
        path = os.path.join(FOLDER, uuid.uuid4().hex)
        # Not every kernel can listen on a Unix socket.
        address = {"transport": "ipc", "ip": path} if self.is_python else {}
        self.manager = AsyncKernelManager(kernel_name=self.spec, connection_file=path + ".json", **address)
        self.client = None
        self.in_use = asyncio.Lock()
        self.is_stopped = False

    async def start(self, cwd: str) -> None:
        arguments = ["--HistoryManager.hist_file=:memory:"] if self.is_python else []
        # If pip's folder is there at the start, what is installed later comes before the system's older version.
        with contextlib.suppress(OSError):
            os.makedirs(site.getusersitepackages(), exist_ok=True)
        try:
            async with self.in_use:
                os.makedirs(cwd, exist_ok=True)
                await self.manager.start_kernel(cwd=cwd, extra_arguments=arguments, stdout=DEVNULL, stderr=DEVNULL)
                self.client = self.manager.client()
                self.client.context.setsockopt(zmq.RCVHWM, MAX_WAITING_MESSAGES)
                self.client.start_channels(stdin=False, hb=False)
                await self.client.wait_for_ready(START_SECONDS)
        except Exception as error:
            raise KernelError("KernelStartError", f"the kernel {self.spec} did not start in {cwd}: {error}")
        if self.is_python:
            for script in ("formats.py", "packages.py"):
                await self.run(f"__import__('runpy').run_path({os.path.join(FOLDER, script)!r})")

    async def stop(self) -> None:
        self.is_stopped = True
        async with self.in_use:
            if self.client:
                self.client.stop_channels()
            if self.manager.has_kernel:
                await self.manager.shutdown_kernel(now=True)

    async def execute(self, code: str, env: dict, relay: Callable, is_unwanted: Callable[[], bool]) -> None:
        if env and self.language not in VARIABLES:
            raise ValueError(f"variables for one execution are offered only for {', '.join(VARIABLES)}")
        await self.set_variables(env)
        if not is_unwanted():
            await self.run(self.prefix + code, relay, is_unwanted)
        await self.set_variables({name: os.environ.get(name) for name in env})

    async def set_variables(self, env: dict) -> None:
        if env:
            quote, assign, unset = VARIABLES[self.language]
            lines = [(unset if value is None else assign).format(quote(name), quote(value or ""))
                     for name, value in env.items()]
            await self.run("\n".join(lines))

    async def run(self, code: str, relay: Callable | None = None, is_unwanted: Callable[[], bool] = bool) -> None:
        """Code without a relay is not counted as an execution."""
        async with self.in_use:
            self.check_not_stopped()
            while await self.client.shell_channel.msg_ready():
                await self.client.get_shell_msg()  # the earlier replies say nothing new
            request = self.client.execute(code, silent=not relay, allow_stdin=False, stop_on_error=False)
        next_interrupt = float("inf")  # a kernel ignores one until it has begun
        while True:
            async with self.in_use:
                self.check_not_stopped()
                if is_unwanted() and time.monotonic() >= next_interrupt:
                    next_interrupt = time.monotonic() + INTERRUPT_SECONDS
                    await self.manager.interrupt_kernel()
                message = await self.receive()
            if not message or message["parent_header"].get("msg_id") != request:
                continue
            if message["content"].get("execution_state") == "idle":
                return
            if message["msg_type"] == "execute_input":
                next_interrupt = 0
            if relay:
                relay(message)

    def check_not_stopped(self) -> None:
        if self.is_stopped:
            raise KernelError("ContextRestarting", "the context was restarted or removed")

    async def receive(self) -> dict | None:
        await asyncio.sleep(0)  # a kernel that never stops printing must not hold up the other contexts
        try:
            return await self.client.get_iopub_msg(timeout=POLL_SECONDS)
        except queue.Empty:
            status = await self.manager.provisioner.poll()
        if status is None:
            return None
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        if status == -9:
            how += ", as happens when the sandbox runs out of memory"
        raise KernelError("DeadKernelError", f"the kernel {how}; the next execution gets a new one, with no variables")
