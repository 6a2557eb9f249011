"""A loopback HTTP server that hands whole requests to a function, and a way to pass them on."""

import asyncio
import contextlib
import re
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

BACKLOG = 1024
EXPECT_HEADER = re.compile(rb"\r\nexpect:[^\r]*", re.IGNORECASE)


@dataclass
class Request:
    head: bytes
    body: bytes = b""

    def first_line(self) -> bytes:
        return self.head.partition(b"\r\n")[0]

    def header(self, name: str) -> str:
        found = re.search(rf"\r\n{name}: *([^\r]*)".encode(), self.head, re.IGNORECASE)
        return found[1].decode() if found else ""


Answer = Callable[[Request], Awaitable[bytes]]


async def forward(url: str, request: Request) -> bytes:
    """moto ends each reply by closing, but the client's connection stays open."""
    address = urlsplit(url)
    reader, writer = await asyncio.open_connection(address.hostname, address.port)
    with contextlib.closing(writer):
        writer.write(request.head + request.body)
        reply = await reader.read()
    return reply.replace(b"\r\nConnection: close", b"", 1)


async def read_chunks(reader: asyncio.StreamReader) -> bytes:
    """Keeps the framing and the trailers, as the body is passed on unchanged."""
    body = bytearray()
    while True:
        line = await reader.readuntil(b"\r\n")
        body += line
        size = int(line.partition(b";")[0], 16)
        if size == 0:
            break
        body += await reader.readexactly(size + len(b"\r\n"))
    while line != b"\r\n":
        line = await reader.readuntil(b"\r\n")
        body += line
    return bytes(body)


async def read_request(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Request:
    request = Request(await reader.readuntil(b"\r\n\r\n"))
    if request.header("expect"):
        writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.head = EXPECT_HEADER.sub(b"", request.head)
    if request.header("transfer-encoding") == "chunked":
        request.body = await read_chunks(reader)
    else:
        request.body = await reader.readexactly(int(request.header("content-length") or 0))
    return request


async def converse(answer: Answer, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
        while True:
            request = await read_request(reader, writer)
            writer.write(await answer(request))


async def serve(listener: socket.socket, answer: Answer, stop: Future[None]) -> None:
    server = await asyncio.start_server(partial(converse, answer), sock=listener, backlog=BACKLOG)
    with contextlib.closing(server):
        await asyncio.wrap_future(stop)


@contextlib.contextmanager
def serving(answer: Answer) -> Iterator[str]:
    """Yields the address at which `answer` replies."""
    stop: Future[None] = Future()
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:  # asyncio turns Nagle off only if the protocol is named.
        listener.bind(("127.0.0.1", 0))
        listener.listen(BACKLOG)
        thread = threading.Thread(target=asyncio.run, args=(serve(listener, answer, stop),))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            stop.set_result(None)
            thread.join()
