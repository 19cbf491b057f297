"""What a pull costs, what a blind cut gives, and how the server stands many clients and a kill.

python benchmarks/service.py pull DATA/test/ccitt DATA/test/set12 DATA/test/kodak
python benchmarks/service.py blind DATA/test/ccitt --bpp 0.05 0.1 0.2
python benchmarks/service.py load --clients 32 --seconds 60
"""

import argparse
import asyncio
import collections
import contextlib
import itertools
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

import blindpress as bp
from blindpress.lab import samples

KEY = bp.Key.generate()


@contextlib.contextmanager
def relay(folder):
    """Start the server on a free port. Give its process, its port, and a function that makes a client."""
    words = ["serve", "--store", folder / "store", "--tokens", folder / "tokens", "--port", "0"]
    with subprocess.Popen([sys.executable, "-m", "blindpress", *words], stderr=subprocess.PIPE, text=True) as server:
        try:
            port = next(int(found[1]) for line in server.stderr if (found := re.search(r"listening on .*:(\d+)", line)))
            threading.Thread(target=sys.stderr.writelines, args=(server.stderr,), daemon=True).start()
            token = (folder / "tokens" / "write.token").read_text()

            def client(port=port):
                return bp.Client(f"http://127.0.0.1:{port}", token, patience_s=0, journals=folder / "pulls")

            yield server, port, client
        finally:
            server.kill()


def delayed(port, round_trip_s):
    """Return a port that leads to `port`, holding every byte for half a round trip each way."""
    loop = asyncio.new_event_loop()

    async def carry(reader, writer):
        while data := await reader.read(1 << 20):
            loop.call_later(round_trip_s / 2, writer.write, data)
        loop.call_later(round_trip_s, writer.close)

    async def connect(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))

    server = loop.run_until_complete(asyncio.start_server(connect, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return server.sockets[0].getsockname()[1]


def pull(arguments, folder):
    print("set | offer | after receipt | pull | pull / offer | sent | requests, mean and most | seconds, median")
    with relay(folder) as (_, port, connect):
        far = delayed(port, arguments.round_trip_ms / 1000) if arguments.round_trip_ms else port
        with connect() as client:  # Both sides load their kernels.
            for picture in samples.document(600, 600, 0), samples.photograph(128, 128, 0):
                client.push(bp.encrypt(picture, KEY, offers="none"), "warm", force=True)
                client.pull("warm", KEY)
        for pictures in arguments.folders:
            rows = [
                pull_one(path, connect, far, arguments.sizes) for path in sorted(pictures.iterdir())[:: arguments.every]
            ]
            offer, receipt, received, sent, requests, seconds = zip(*rows, strict=True)
            print(
                f"{pictures.name} | {sum(offer):,} | {sum(receipt):,} | {sum(received):,}",
                f"{sum(received) / sum(offer):.3f}" if arguments.sizes else "",
                f"{sum(sent):,} | {statistics.mean(requests):.0f}, {max(requests)} | {statistics.median(seconds):.1f}",
                sep=" | ",
                flush=True,
            )


def pull_one(path, connect, far, sizes):
    sealed, name = bp.encrypt(path, KEY, offers="none"), f"{path.parent.name}/{path.name}"
    with connect() as near, connect(far) as client:
        near.push(sealed, name)
        start = time.perf_counter()
        result = client.pull(name, KEY, require="exact")
        seconds = time.perf_counter() - start
        assert np.array_equal(result, Image.open(path))
        offer = len(bp.compress(bp.encrypt(path, KEY))) if sizes else 0
        cut = near.send_receipt(bp.receipt(sealed, KEY), name).bytes if sizes else 0
    return offer, cut, client.traffic.received_bytes, client.traffic.sent_bytes, client.traffic.requests, seconds


def blind(arguments, _):
    for pictures in arguments.folders:
        files = [bp.encrypt(path, KEY, offers="none") for path in sorted(pictures.iterdir())]
        for bpp in arguments.bpp:
            levels = collections.Counter()
            for sealed in files:
                try:
                    levels[bp.decrypt(bp.compress(sealed, bpp=bpp), KEY).offer] += 1
                except (bp.TooFewBitsError, bp.OfferError):
                    levels["nothing"] += 1
            print(pictures.name, bpp, dict(levels), flush=True)


def load(arguments, folder):
    """Each client pushes and pulls in turn, with and without offers. Then the server is killed among their uploads."""
    page = samples.document(512, 512, seed=0)
    files = [bp.encrypt(page, KEY, offers=offers) for offers in ("exact", "none")]
    big = bp.encrypt(samples.photograph(1024, 1024, seed=0), KEY, offers="none")
    acknowledged, waits = {}, []

    def push(client, name, sealed):
        start = time.perf_counter()
        acknowledged[name] = client.push(sealed, name)
        waits.append(time.perf_counter() - start)

    def work(number):
        with connect() as client:
            for turn in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(number)):
                push(client, f"{number}/{turn}", files[turn % 2])
                assert np.array_equal(client.pull(f"{number}/{turn}", KEY, threads=1, require="exact"), page)
        return client.traffic.requests

    def upload(number):
        with connect() as client, contextlib.suppress(bp.RelayError):
            for turn in itertools.count():
                push(client, f"{number}/big{turn}", big)

    with relay(folder) as (server, _, connect), ThreadPoolExecutor(arguments.clients) as pool:
        end = time.monotonic() + arguments.seconds
        requests, pulls = sum(pool.map(work, range(arguments.clients))), len(acknowledged)
        print(f"{pulls:,} pushes and exact pulls in {requests:,} requests, with no error and no retry")
        print(f"a push took {statistics.median(waits):.3f} s in the median, and {max(waits):.2f} s at most")
        uploads = [pool.submit(upload, number) for number in range(arguments.clients)]
        while len(acknowledged) < pulls + 2 * arguments.clients and not any(each.done() for each in uploads):
            time.sleep(0.01)
        server.kill()
    with relay(folder) as (_, _, connect), connect() as client:
        held = {each.name: client.info(each.name) for each in client.objects()}  # This tests every checksum.
    lost = sum(each.name not in held or held[each.name].bytes != each.bytes for each in acknowledged.values())
    stray = sum(path.is_file() for path in (folder / "store").rglob("*")) - len(held)
    print(f"after the kill: {len(acknowledged):,} acknowledged, {len(held):,} whole, {lost} lost, {stray} stray files")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    pulling, guessing, loading = (commands.add_parser(run.__name__) for run in (pull, blind, load))
    for command, run in (pulling, pull), (guessing, blind), (loading, load):
        command.set_defaults(run=run)
    for command in pulling, guessing:
        command.add_argument("folders", type=Path, nargs="+")
    pulling.add_argument("--round-trip-ms", type=float, default=50)
    pulling.add_argument("--every", type=int, default=1, metavar="N", help="take every N-th picture")
    pulling.add_argument("--no-sizes", dest="sizes", action="store_false", help="measure no offer and no receipt")
    guessing.add_argument("--bpp", type=float, nargs="+", required=True)
    loading.add_argument("--clients", type=int, default=32)
    loading.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments.run(arguments, Path(folder))


if __name__ == "__main__":
    main()
