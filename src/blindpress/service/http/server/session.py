"""The relay's end of a link: channels on one WebSocket, each with one command or question at a time."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Coroutine
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import msgspec
from fastapi import WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool

from blindpress.container.records import parse_varint, unpack
from blindpress.errors import DamagedError, UsageError
from blindpress.files import scratch_file
from blindpress.schemes.contract import Memory
from blindpress.service.http import tokens, wire
from blindpress.service.http.server.gateway import Gateway, Visit
from blindpress.service.http.server.sources import Prepared, Unmeasured
from blindpress.service.http.wire import Down, Up

_WATCH_SECONDS, _WATCH_PAUSE_SECONDS = 30, 0.2
_DROPPED = 499  # As nginx logs a request whose client has gone.
_PROTOCOL_ERROR = 1002


@dataclass
class _Channel:
    """All that is kept about a subject. `questions` sums up those about a page, for one line of the log."""

    number: int
    spelled_subject: bytes = b""
    is_busy: bool = False
    prepared: Prepared | None = None
    unmeasured: Unmeasured | None = None
    section: int = 0
    memory: Memory = field(default_factory=dict)
    questions: Visit | None = None
    listed: set[wire.Listed] = field(default_factory=set)
    data: asyncio.Queue[bytes] | None = None

    @property
    def subject(self) -> wire.Subject:
        return unpack(self.spelled_subject, wire.Subject, "the subject")


class Session:
    """Serves one client, whose token has this `role`, until it leaves, falls idle or breaks the protocol."""

    def __init__(self, socket: WebSocket, gateway: Gateway, client: str, role: str) -> None:
        self._socket, self._gateway, self._archive = socket, gateway, gateway.archive
        self._client, self._role, self._may_change = client, role, "change" in tokens.RIGHTS[role]
        self._channels: dict[int, _Channel] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._outbox, self._sending, self._is_stuck = bytearray(), asyncio.Lock(), False

    async def run(self) -> None:
        try:
            while (message := await self._next_message()) is not None:
                await self._take(message)
        except DamagedError:
            with contextlib.suppress(WebSocketDisconnect, RuntimeError):
                await self._socket.close(_PROTOCOL_ERROR)
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)
            for channel in self._channels.values():
                self._retire(channel)

    async def _next_message(self) -> bytes | None:
        while True:
            was_working = bool(self._tasks)
            try:
                async with asyncio.timeout(self._gateway.idle_s):
                    event = await self._socket.receive()
            except TimeoutError:
                if was_working:
                    continue
                return None
            return None if self._is_stuck else event.get("bytes")

    async def _take(self, message: bytes) -> None:
        questions = []
        for number, kind, body in wire.parcels(message):
            channel = self._channels.setdefault(number, _Channel(number))
            if kind == Up.DATA:
                if channel.data:  # Or the upload has been refused.
                    await channel.data.put(body)
            elif channel.is_busy:
                raise DamagedError("a channel is used before its reply has come")
            elif kind == Up.SUBJECT:
                self._retire(channel)
                self._channels[number] = _Channel(number, body)
            elif kind == Up.QUESTION:
                channel.is_busy = True
                questions.append((channel, body))
            else:
                channel.is_busy, channel.data = True, asyncio.Queue(1)
                self._start(self._obey(channel, body))
        if questions:
            self._start(self._answer(questions))

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(self._unless_dropped(work)))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())

    @staticmethod
    async def _unless_dropped(work: Coroutine[Any, Any, None]) -> None:
        with contextlib.suppress(WebSocketDisconnect):
            await work

    def _retire(self, channel: _Channel) -> None:
        if channel.questions:
            self._gateway.record(channel.questions)

    async def _answer(self, questions: list[tuple[_Channel, bytes]]) -> None:
        """Answer the questions of one message, in one message if they fit."""
        for channel, body in questions:
            visit = channel.questions = channel.questions or Visit(self._client, self._role, "questions")
            visit.received += len(body)
            async with self._replying(channel, visit):
                await self._send(channel, visit, await run_in_threadpool(self._syndromes, channel, visit, body))
        await self._flush()

    def _syndromes(self, channel: _Channel, visit: Visit, body: bytes) -> bytes:
        subject, (section, start) = channel.subject, parse_varint(body)
        visit.name = subject.name
        tokens.require(self._role, "read")
        channel.unmeasured = channel.unmeasured or self._archive.unmeasured(subject.name, subject.id)
        if section != channel.section:
            channel.section, channel.memory = section, {}
        return channel.unmeasured.answer(subject.page, section, body[start:], channel.memory)

    async def _obey(self, channel: _Channel, body: bytes) -> None:
        visit = Visit(self._client, self._role, "command", status=_DROPPED, received=len(body))
        try:
            async with self._replying(channel, visit):
                command: wire.AnyCommand = unpack(body, wire.AnyCommand, "the command")  # type: ignore[arg-type]
                visit.action = type(command).__name__.lower()
                visit.name = command.prefix if isinstance(command, wire.List | wire.Watch) else channel.subject.name
                tokens.require(self._role, _right_for(command))
                if not isinstance(command, wire.Send):
                    self._take_no_data(channel)
                if isinstance(command, wire.Read):
                    await self._read(channel, visit, command)
                else:
                    await self._send(channel, visit, msgspec.msgpack.encode(await self._do(channel, visit, command)))
                visit.status = 200
            await self._flush()
        finally:
            self._gateway.record(visit)

    async def _do(self, channel: _Channel, visit: Visit, command: wire.Command) -> object:
        archive, name = self._archive, visit.name
        match command:
            case wire.List(prefix):
                return [msgspec.structs.astuple(each) for each in await self._listing(prefix)]
            case wire.Watch(prefix):
                return [msgspec.structs.astuple(each) for each in await self._news(channel, prefix)]
            case wire.Open():
                channel.prepared = None
                return (await self._prepared(channel)).head
            case wire.Announce():
                self._gateway.check_size(command.size)
                return await run_in_threadpool(archive.announced, name, command, may_change=self._may_change)
            case wire.Send(size, is_receipt, replace):
                with await self._receive(channel, visit, size) as file:
                    if is_receipt:
                        return await run_in_threadpool(archive.cut, name, file)
                    return await run_in_threadpool(
                        archive.put, name, file, replace=replace, may_change=self._may_change
                    )
            case wire.Delete(id_, size):
                await run_in_threadpool(archive.delete, name, id_, size)
                return None
        return await run_in_threadpool(archive.info, name)

    async def _listing(self, prefix: str) -> list[wire.Listed]:
        return await run_in_threadpool(list, self._archive.listing(prefix))

    async def _news(self, channel: _Channel, prefix: str) -> list[wire.Listed]:
        deadline = time.monotonic() + _WATCH_SECONDS
        while True:
            changes, listing = self._archive.changes, await self._listing(prefix)
            news, channel.listed = [each for each in listing if each not in channel.listed], set(listing)
            while not news and changes == self._archive.changes and time.monotonic() < deadline:
                await asyncio.sleep(_WATCH_PAUSE_SECONDS)
            if news or time.monotonic() >= deadline:
                return news

    async def _prepared(self, channel: _Channel) -> Prepared:
        if not channel.prepared:
            channel.prepared = await run_in_threadpool(self._archive.prepare, channel.subject, may_outline=True)
        return channel.prepared

    async def _read(self, channel: _Channel, visit: Visit, command: wire.Read) -> None:
        prepared = await self._prepared(channel)
        if command.version != prepared.head.version:
            raise wire.ConflictError("the object was replaced or cut during the pull", "pull it again")
        if not command.start < command.stop <= prepared.head.size:
            raise UsageError("the range is empty, or reaches past the file")
        for start in range(command.start, command.stop, wire.MAX_MESSAGE_BYTES):
            stop = min(start + wire.MAX_MESSAGE_BYTES, command.stop)
            data = await run_in_threadpool(prepared.read, start, stop - start)
            await self._send(channel, visit, data, Down.LAST if stop == command.stop else Down.MORE)

    async def _receive(self, channel: _Channel, visit: Visit, size: int) -> BinaryIO:
        """Spool an upload. Each parcel gets an empty one back, by which the client knows that the link is alive."""
        wire.check_name(visit.name)
        self._gateway.check_size(size)
        with contextlib.ExitStack() as stack:
            file = stack.enter_context(scratch_file())
            while channel.data and file.tell() < size:
                try:
                    async with asyncio.timeout(self._gateway.idle_s):
                        data = await channel.data.get()
                except TimeoutError:
                    raise UsageError("the upload stopped coming") from None
                visit.received += await run_in_threadpool(file.write, data[: size - file.tell()])
                await self._send(channel, visit, b"", Down.MORE)
                await self._flush()
            self._take_no_data(channel)
            stack.pop_all()
        return file

    @staticmethod
    def _take_no_data(channel: _Channel) -> None:
        """Have any more of an upload ignored, and free the reader if it is waiting to hand some over."""
        data, channel.data = channel.data, None
        if data and data.full():
            data.get_nowait()

    @contextlib.asynccontextmanager
    async def _replying(self, channel: _Channel, visit: Visit) -> AsyncIterator[None]:
        try:
            yield
        except Exception as error:
            self._take_no_data(channel)
            if isinstance(error, WebSocketDisconnect):
                raise
            visit.status, problem = self._gateway.problem(error)
            await self._send(channel, visit, msgspec.msgpack.encode((visit.status, problem)), Down.PROBLEM)

    async def _send(self, channel: _Channel, visit: Visit, reply: bytes, kind: Down = Down.LAST) -> None:
        visit.sent += len(reply)
        step = wire.MAX_MESSAGE_BYTES if kind == Down.PROBLEM else wire.PARCEL_BYTES
        for start in range(0, len(reply) or 1, step):
            is_last = start + step >= len(reply)
            channel.is_busy = kind == Down.MORE or not is_last
            self._outbox += wire.parcel(channel.number, kind if is_last else Down.MORE, reply[start : start + step])
            if len(self._outbox) >= wire.PARCEL_BYTES:
                await self._flush()

    async def _flush(self) -> None:
        async with self._sending:
            message, self._outbox = bytes(self._outbox), bytearray()
            if self._is_stuck:
                raise WebSocketDisconnect
            try:
                async with asyncio.timeout(self._gateway.idle_s):
                    if message:
                        await self._socket.send_bytes(message)
            except (TimeoutError, RuntimeError):  # The client does not read, or has gone.
                self._is_stuck = True
                raise WebSocketDisconnect from None


def _right_for(command: wire.Command) -> tokens.Right:
    if isinstance(command, wire.Announce | wire.Send):
        return "change" if command.replace or getattr(command, "is_receipt", False) else "add"
    return "change" if isinstance(command, wire.Delete) else "read"
