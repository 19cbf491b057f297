"""What a pull costs, what a blind cut gives, and how the service stands many clients, kills and cuts.

python benchmarks/service.py pull DATA/test/ccitt DATA/test/cid22 DATA/test/kodak
python benchmarks/service.py pull DATA/test/ccitt --copies 4 --round-trip-ms 600
python benchmarks/service.py blind DATA/test/ccitt --bpp 0.05 0.1 0.2
python benchmarks/service.py load --clients 32 --seconds 60
python benchmarks/service.py soak --seconds 600
"""

import argparse
import collections
import contextlib
import io
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

import blindpress as bp
from blindpress.lab import samples

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from relays import Proxy, Relay, until
from support import COMMAND

KEY = bp.Key.generate()


def start(folder, *words):
    """Run a command in `folder`, with its messages appended to a log there."""
    settings = os.environ | {"XDG_STATE_HOME": str(folder / "state"), "BLINDPRESS_KEY": KEY.export().decode()}
    with (folder / f"{words[0]}.log").open("a") as log:
        return subprocess.Popen([*COMMAND, *map(str, words)], cwd=folder, env=settings, stderr=log)


def pull(arguments, folder):
    """Run ``pull --all`` on each set, through a proxy that counts and delays, and compare every picture."""
    print("set | pictures | down | up | both | seconds | CPU seconds | MB")
    with Relay(folder) as relay, relay.client() as client:
        for pictures in arguments.folders:
            paths = sorted(pictures.iterdir())[:: arguments.every] * arguments.copies
            names = [f"{pictures.name}/{number}{path.suffix}" for number, path in enumerate(paths)]
            for path, name in zip(paths, names, strict=True):
                client.push(bp.encrypt(path, KEY, offers="none", effort=arguments.effort, name=Path(name).name), name)
            with Proxy(relay.port, arguments.round_trip_ms / 1000) as proxy:
                words = ["pull", proxy.url, f"{pictures.name}/", "--all", "-o", "out", "-t", relay.token_file("read")]
                began, puller = time.perf_counter(), start(folder, *words, "--require", "exact")
                _, puller.returncode, usage = os.wait4(puller.pid, 0)
                seconds = time.perf_counter() - began
            report = (folder / "pull.log").read_text()
            assert not puller.returncode, report
            assert f"received {proxy.down:,} bytes and sent {proxy.up:,}" in report, report
            for path, name in zip(paths, names, strict=True):
                assert np.array_equal(Image.open(folder / "out" / name), Image.open(path))
            sizes = f"{proxy.down:,} | {proxy.up:,} | {proxy.down + proxy.up:,}"
            costs = f"{seconds:.0f} | {usage.ru_utime + usage.ru_stime:.0f} | {usage.ru_maxrss // 1000:,}"
            print(pictures.name, len(paths), sizes, costs, sep=" | ", flush=True)


def soak(arguments, folder):
    """Pictures arrive while the links are cut and the three processes are killed at random.

    Each output's inode is noted when it first appears, so one that was written twice would show.
    """
    chance, sources, seen, blows = random.Random(0), {}, {}, collections.Counter()
    (outbox := folder / "outbox").mkdir()
    relay = Relay(folder)
    with Proxy(relay.port) as near, Proxy(relay.port, 0.02) as far:
        commands = {
            "push": ["push", outbox, near.url, "--follow", "--remove", "-t", relay.token_file("camera")],
            "pull": ["pull", far.url, "--all", "--follow", "--delete", "-o", "out", "-t", relay.token_file("write")],
        }
        running = {name: start(folder, *words) for name, words in commands.items()}

        def is_drained():
            for path in folder.glob("out/*/*"):
                identity = path.stat().st_ino, path.stat().st_ctime_ns
                assert seen.setdefault(f"{path.parent.name}/{path.name}", identity) == identity, path
            assert all(each.poll() is None for each in running.values())
            return not (any(outbox.rglob("*.blind")) or any(relay.store.iterdir()))

        try:
            end = time.monotonic() + arguments.seconds
            while time.monotonic() < end:
                seed, picture = len(sources), io.BytesIO()
                pixels = samples.document(400, 600, seed) if seed % 3 else samples.photograph(128, 128, seed)
                Image.fromarray(pixels).save(picture, "TIFF")
                sources[name := f"{seed // 20}/{seed}.tif"] = picture.getvalue()
                sealed = bp.encrypt(sources[name], KEY, offers="none", name=f"{seed}.tif")
                (outbox / name).parent.mkdir(exist_ok=True)
                with (outbox / f"{name}.blind").open("wb", buffering=0) as file:
                    for half in sealed[: len(sealed) // 2], sealed[len(sealed) // 2 :]:
                        file.write(half)
                        time.sleep(chance.uniform(0, 2))
                        blows[blow := chance.choices(["push", "pull", "serve", "link", ""], [1, 1, 1, 2, 15])[0]] += 1
                        if blow in running:
                            running[blow].kill()
                            running[blow].wait()
                            running[blow] = start(folder, *commands[blow])
                        elif blow == "serve":
                            relay.__exit__()
                            relay = Relay(folder, port=relay.port)
                        elif blow:
                            near.cut()
                            far.cut()
                is_drained()
            until(is_drained, 300)
            is_drained()
        finally:
            for each in *running.values(), relay.process:
                each.kill()
    assert {name: (folder / "out" / name).read_bytes() for name in seen} == sources
    errors = [
        line for name in commands for line in (folder / f"{name}.log").read_text().splitlines() if "rror:" in line
    ]
    del blows[""]
    print(f"{len(sources)} pictures arrived once each, and the spool is empty, after {dict(blows)}", *errors, sep="\n")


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
        began = time.perf_counter()
        acknowledged[name] = client.push(sealed, name)
        waits.append(time.perf_counter() - began)

    def work(number):
        with relay.client(patience_s=0) as client:
            for turn in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(number)):
                push(client, f"{number}/{turn}", files[turn % 2])
                assert np.array_equal(client.pull(f"{number}/{turn}", KEY, threads=1, require="exact"), page)
        return client.traffic.requests

    def upload(number):
        with relay.client(patience_s=0) as client, contextlib.suppress(bp.RelayError):
            for turn in itertools.count():
                push(client, f"{number}/big{turn}", big)

    with Relay(folder) as relay, ThreadPoolExecutor(arguments.clients) as pool:
        end = time.monotonic() + arguments.seconds
        requests, pulls = sum(pool.map(work, range(arguments.clients))), len(acknowledged)
        print(f"{pulls:,} pushes and exact pulls in {requests:,} requests, with no error and no retry")
        print(f"a push took {statistics.median(waits):.3f} s in the median, and {max(waits):.2f} s at most")
        uploads = [pool.submit(upload, number) for number in range(arguments.clients)]
        while len(acknowledged) < pulls + 2 * arguments.clients and not any(each.done() for each in uploads):
            time.sleep(0.01)
        relay.process.kill()
    with Relay(folder) as relay, relay.client() as client:
        held = {each.name: client.info(each.name) for each in client.objects()}  # This tests every checksum.
    lost = sum(each.name not in held or held[each.name].bytes != each.bytes for each in acknowledged.values())
    stray = sum(path.is_file() for path in (folder / "store").rglob("*")) - len(held)
    print(f"after the kill: {len(acknowledged):,} acknowledged, {len(held):,} whole, {lost} lost, {stray} stray files")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    pulling, guessing, loading, soaking = (commands.add_parser(run.__name__) for run in (pull, blind, load, soak))
    for command, run in (pulling, pull), (guessing, blind), (loading, load), (soaking, soak):
        command.set_defaults(run=run)
    for command in pulling, guessing:
        command.add_argument("folders", type=Path, nargs="+")
    pulling.add_argument("--round-trip-ms", type=float, default=0)
    pulling.add_argument("--every", type=int, default=1, metavar="N", help="take every N-th picture")
    pulling.add_argument("--copies", type=int, default=1, metavar="N", help="encrypt each picture N times")
    pulling.add_argument("--effort", default="default")
    soaking.add_argument("--seconds", type=float, default=600)
    guessing.add_argument("--bpp", type=float, nargs="+", required=True)
    loading.add_argument("--clients", type=int, default=32)
    loading.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments.run(arguments, Path(folder))


if __name__ == "__main__":
    main()
