"""Keeps a sandbox's contexts. Its stdin is a listening socket, and each connection carries one request.

The answer is lines of JSON: a status, the events of an execution as E2B's clients read them, and an end.
"""

from __future__ import annotations

import asyncio
import json
import os
import socket
import uuid

from kernel import Kernel, KernelError, find_spec, translate

MAX_CONTEXTS = 64
MAX_OUTPUT = 64 << 20
MAX_REQUEST = 16 << 20
HOME = os.path.expanduser("~")
ALIASES = {"": "python", "python3": "python", "js": "javascript", "ts": "typescript"}


class Refusal(Exception):
    """Has a status of HTTP, and a message."""


class Answer:
    """Never waits for its reader, since a kernel drops the messages that are not taken."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader = reader
        self.writer = writer
        self.has_begun = False
        self.size = 0

    def is_unwanted(self) -> bool:
        return self.reader.at_eof() or self.writer.is_closing() or self.size > MAX_OUTPUT

    def write(self, value: dict) -> None:
        self.writer.write(encode(value))

    def begin(self, status: int = 200, **fields: object) -> None:
        if not self.has_begun:
            self.write({"status": status, **fields})
        self.has_begun = True

    def fail(self, name: str, value: str) -> None:
        self.begin()
        self.write({"type": "error", "name": name, "value": value, "traceback": ""})

    def relay(self, message: dict) -> None:
        event = translate(message)
        if not event or self.is_unwanted():
            return
        line = encode(event)
        self.size += len(line)
        if self.size > MAX_OUTPUT:
            self.fail("OutputTooLarge", f"the execution was interrupted after {MAX_OUTPUT >> 20} MiB of output")
        else:
            self.writer.write(line)


def encode(value: dict) -> bytes:
    """Gives only ASCII, since the JavaScript client decodes each piece of an answer by itself."""
    return json.dumps(value).encode() + b"\n"


class Context:
    """Has no kernel until an execution, so that whoever may only manage contexts starts no code."""

    def __init__(self, language: str, cwd: str, is_default: bool = False) -> None:
        self.id = str(uuid.uuid4())
        self.language = language
        self.cwd = os.path.normpath(os.path.join(HOME, os.path.expanduser(cwd)))
        self.is_default = is_default
        self.turn = asyncio.Lock()
        self.kernel: Kernel | None = None

    def describe(self) -> dict:
        return {"id": self.id, "language": self.language, "cwd": self.cwd}

    async def stop(self) -> None:
        kernel, self.kernel = self.kernel, None
        if kernel:
            await kernel.stop()

    async def execute(self, code: str, env: dict, answer: Answer) -> None:
        if self.turn.locked():
            answer.begin()  # otherwise a client's time limit begins once the kernel has started
        async with self.turn:
            try:
                if self.id not in contexts:
                    raise KernelError("ContextRestarting", "the context was removed")
                kernel = self.kernel
                if not kernel:
                    kernel = self.kernel = Kernel(self.language)
                    await kernel.start(self.cwd)
                answer.begin()
                await kernel.execute(code, env, answer.relay, answer.is_unwanted)
            except KernelError as error:
                answer.fail(*error.args)
                await self.stop()


contexts: dict[str, Context] = {}


def create(language: str, cwd: str, is_default: bool = False) -> Context:
    if not find_spec(language):
        # The JavaScript client shows the message of no other status.
        raise Refusal(404, f"this sandbox has no Jupyter kernel for {language[:64]!r}; install one with its "
                      "kernelspec, such as ipykernel for Python, ijavascript, tslab, IRkernel or IJava")
    if len(contexts) >= MAX_CONTEXTS:
        raise Refusal(429, f"this sandbox has {MAX_CONTEXTS} contexts, which is the most; remove one")
    context = Context(language, cwd, is_default)
    contexts[context.id] = context
    return context


def default(language: str) -> Context:
    found = [each for each in contexts.values() if each.is_default and each.language == language]
    return found[0] if found else create(language, HOME, is_default=True)


def find(context_id: str) -> Context:
    if context_id not in contexts:
        raise Refusal(404, f"this sandbox has no context {context_id[:64]!r}")
    return contexts[context_id]


async def perform(request: dict, answer: Answer) -> object:
    operation, context_id = request["operation"], request["context_id"]
    language = request["language"].strip().lower()
    language = ALIASES.get(language, language)
    if operation == "execute":
        context = find(context_id) if context_id else default(language)
        await context.execute(request["code"], request["env_vars"] or {}, answer)
    elif operation == "create":
        return create(language, request["cwd"]).describe()
    elif operation == "list":
        return [context.describe() for context in contexts.values()]
    elif operation == "restart":
        await find(context_id).stop()
    elif operation == "remove":
        await contexts.pop(find(context_id).id).stop()
    return None


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    answer = Answer(reader, writer)
    try:
        answer.begin(value=await perform(json.loads(await reader.readline()), answer))
    except Refusal as refusal:
        answer.begin(refusal.args[0], message=refusal.args[1])
    except Exception as error:
        answer.begin(500, message=repr(error))
        answer.fail(type(error).__name__, str(error))
    answer.write({"type": "end_of_execution"})
    writer.close()


async def main() -> None:
    if find_spec("python"):
        default("python")
    server = await asyncio.start_unix_server(serve, sock=socket.socket(fileno=os.dup(0)), limit=MAX_REQUEST)
    await server.serve_forever()


asyncio.run(main())
