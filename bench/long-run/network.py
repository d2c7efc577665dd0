"""A loopback relay in front of the collector that fails in the ways that networks do."""

import asyncio
import collections
import contextlib
import enum

CHUNK_BYTES = 65536
PORTAL_PAGE = b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\nConnection: close\r\n\r\nSign in"


class State(enum.Enum):
    UP = "relayed"
    DOWN = "reset"
    SILENT = "left unanswered"
    PORTAL = "answered by a captive portal"
    ONE_WAY = "delivered, with the reply lost"


async def pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while chunk := await source.read(CHUNK_BYTES):
        sink.write(chunk)
        await sink.drain()
    sink.close()


class Network:
    def __init__(self, collector_port: int) -> None:
        self.collector_port = collector_port
        self.connections: collections.Counter[State] = collections.Counter()
        self._state = State.UP
        self._open: set[asyncio.StreamWriter] = set()

    async def listen(self) -> int:
        server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return int(server.sockets[0].getsockname()[1])

    def change(self, state: State) -> None:
        """Also cuts the connections that are open."""
        self._state = state
        for writer in self._open:
            writer.transport.abort()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        state = self._state
        self.connections[state] += 1
        self._open.add(writer)
        with contextlib.suppress(OSError), contextlib.closing(writer):
            if state is State.SILENT:
                await reader.read()
            elif state is State.PORTAL:
                await reader.read(CHUNK_BYTES)
                writer.write(PORTAL_PAGE)
            elif state is not State.DOWN:
                await self._relay(reader, writer, state is State.UP)
        self._open.remove(writer)

    async def _relay(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, with_reply: bool
    ) -> None:
        replies, requests = await asyncio.open_connection("127.0.0.1", self.collector_port)
        sending = asyncio.create_task(pump(reader, requests))
        try:
            await (pump(replies, writer) if with_reply else replies.read(1))
        finally:
            sending.cancel()
            requests.close()
            await asyncio.gather(sending, return_exceptions=True)
