"""A real relay as a process, and links in front of it that count, delay, drop, or lie."""

import asyncio
import contextlib
import http.client
import os
import re
import subprocess
import threading
import time
from pathlib import Path

import msgspec
import websockets.sync.client
import websockets.sync.server
from support import COMMAND
from websockets.exceptions import ConnectionClosed

import blindpress as bp
from blindpress.service.http import wire


class Relay:
    """``blindpress serve`` on a free port of the loopback interface, with its files below `folder`."""

    def __init__(self, folder, *flags, store=None, command=COMMAND, port=0):
        self.folder, self.store, self.log = Path(folder), store or Path(folder, "store"), Path(folder, "log")
        words = ["serve", "--store", self.store, "--tokens", self.folder / "tokens", "--port", port, *flags]
        with self.log.open("w") as log:
            settings = os.environ | {"XDG_STATE_HOME": str(self.folder.resolve() / "state")}
            self.process = subprocess.Popen([*command, *map(str, words)], stdout=log, stderr=log, env=settings)
        while not (found := re.search(r"listening on (\S+:(\d+))\n", self.log.read_text())):
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.05)
        self.url, self.port = found[1], int(found[2])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def token_file(self, right="write"):
        return self.folder / "tokens" / f"{right}.token"

    def client(self, right="write", url=None, **options):
        options = {"journals": self.folder / "pulls", "patience_s": 1} | options
        return bp.Client(url or self.url, self.token_file(right).read_text(), **options)

    def request(self, method, path, body=None, right="write", **headers):
        """Send a path exactly as it is spelled. Return the status, the body and the headers."""
        if right:
            headers["Authorization"] = f"Bearer {self.token_file(right).read_text().strip()}"
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
            response = connection.getresponse()
            return response.status, response.read(), response.headers


class Proxy:
    """Carries TCP to a port of the loopback interface, and counts the bytes that go `up` and `down`.

    Once `budget` more bytes have gone down, it cuts that connection. While it `is_mute`, it swallows everything.
    """

    def __init__(self, port, round_trip_s=0.0, is_tunnel=False):
        self._is_tunnel, self.tunnels = is_tunnel, []
        self._far_port, self._delay_s, self._writers = port, round_trip_s / 2, set()
        self.up = self.down = self.connections = 0
        self.budget, self.is_mute = None, False
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(asyncio.start_server(self._connect, "127.0.0.1", 0))
        self.port = self._server.sockets[0].getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._finish(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self):
        self._loop.call_soon_threadsafe(lambda: [writer.transport.abort() for writer in list(self._writers)])

    async def _finish(self):
        self._server.close()
        self.cut()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

    async def _connect(self, reader, writer):
        self.connections += 1
        with contextlib.closing(writer), contextlib.suppress(OSError):
            if self._is_tunnel:  # As an HTTP proxy, but to the same port whatever is asked for.
                self.tunnels.append(await reader.readuntil(b"\r\n\r\n"))
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._far_port)
            self._writers |= {writer, far_writer}
            await asyncio.gather(self._carry(reader, far_writer, "up"), self._carry(far_reader, writer, "down"))
            self._writers -= {writer, far_writer}

    async def _carry(self, reader, writer, way):
        line = asyncio.Queue()

        async def deliver():
            while (item := await line.get())[1]:
                await asyncio.sleep(item[0] - time.monotonic())
                if not writer.is_closing():
                    writer.write(item[1])
            writer.close()

        delivery, is_cut = asyncio.create_task(deliver()), False
        with contextlib.suppress(OSError):
            while not is_cut and (data := await reader.read(1 << 20)):
                if way == "down" and self.budget is not None:
                    data, is_cut = data[: self.budget], len(data) >= self.budget
                    self.budget = None if is_cut else self.budget - len(data)
                if not self.is_mute:
                    setattr(self, way, getattr(self, way) + len(data))
                    line.put_nowait((time.monotonic() + self._delay_s, data))
        line.put_nowait((0, b""))
        await delivery


@contextlib.contextmanager
def meddler(relay, meddle):
    """Give the URL of a link that passes the end of each answer through ``meddle(page, stage, answer)``."""

    def pass_down(far, near, pages, stages):
        with contextlib.suppress(ConnectionClosed):
            for message in far:
                parcels = []
                for channel, kind, body in wire.parcels(message):
                    if kind == wire.Down.LAST and channel in stages:
                        body = meddle(pages[channel], stages.pop(channel), body)
                    parcels.append(wire.parcel(channel, kind, body))
                near.send(b"".join(parcels))

    def pass_up(near):
        pages, stages, token = {}, {}, {"Authorization": near.request.headers["Authorization"]}
        address = f"ws://127.0.0.1:{relay.port}{wire.LINK_PATH}"
        with websockets.sync.client.connect(address, additional_headers=token, proxy=None) as far:
            threading.Thread(target=pass_down, args=(far, near, pages, stages), daemon=True).start()
            with contextlib.suppress(ConnectionClosed):
                for message in near:
                    for channel, kind, body in wire.parcels(message):
                        if kind == wire.Up.SUBJECT and body:
                            pages[channel] = msgspec.msgpack.decode(body, type=wire.Subject).page
                        elif kind == wire.Up.QUESTION:
                            stages[channel] = body[0]
                    far.send(message)

    with websockets.sync.server.serve(pass_up, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.socket.getsockname()[1]}"


def until(condition, seconds=120):
    """Wait for something that another process or thread does."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found
