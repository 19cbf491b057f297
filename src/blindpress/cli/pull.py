"""``blindpress pull``."""

import argparse
import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import blindpress as bp
from blindpress import files
from blindpress.cli import console, decrypt, keys, relays, streams
from blindpress.cli.scheme_flags import add_scheme_flags, scheme_options
from blindpress.errors import UsageError
from blindpress.service import names

if TYPE_CHECKING:
    from blindpress.service.http.client import Client

EXAMPLES = """\
  blindpress pull http://127.0.0.1:8484 --list -t tokens/read.token
  blindpress pull http://127.0.0.1:8484 page.blind -k my.key -o back.tif -t tokens/read.token
  blindpress pull https://relay.example photo.blind -k my.key --offer quarter -o preview.png
  blindpress pull https://relay.example scan.blind -k my.key --cut          # the relay then keeps it compressed
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    relays.add_relay_arguments(parser)
    parser.add_argument("name", nargs="?", default="", metavar="NAME", help="the object")
    parser.add_argument("--list", action="store_true", help="list the objects whose names begin with NAME")
    keys.add_key_flag(parser)
    streams.add_output_flags(parser, "the original's own name")
    decrypt.add_picture_flags(parser)
    cut = parser.add_mutually_exclusive_group()
    cut.add_argument("--offer", metavar="NAME", help="an offer, or a level such as half (default: all there is)")
    cut.add_argument("--bpp", type=float, metavar="RATE", help="the best that fits in this many bits for each pixel")
    parser.add_argument("--receipt", dest="receipt_path", metavar="FILE", help="also write the file's receipt")
    parser.add_argument("--cut", action="store_true", help="have the relay cut its copy by the receipt (write.token)")
    parser.add_argument("--restart", action="store_true", help="forget what an earlier pull received")
    streams.add_threads_flag(parser)
    add_scheme_flags(parser, "Decrypt")


def run(arguments: argparse.Namespace) -> None:
    with relays.connect(arguments) as client:
        if arguments.list:
            rows = [(each.name, f"{each.bytes:,}") for each in client.objects(arguments.name)]
            console.print_table([("name", "bytes"), *rows])
        else:
            _pull(client, arguments)


def _pull(client: "Client", arguments: argparse.Namespace) -> None:
    _check(arguments)
    arguments.input = f"./{names.safe_name(arguments.name)}"  # Without -o, a picture goes beside its input.
    key, threads, guards = keys.load_key(arguments), arguments.threads, keys.guards(arguments)
    choices = {name: getattr(arguments, name) for name in ("offer", "bpp", "restart", "threads")}
    choices |= {name: guards[name] for name in ("signer", "max_pixels")}
    with contextlib.ExitStack() as stack:
        with console.progress_bar("pulling") as progress:
            file = stack.enter_context(client.fetch(arguments.name, key, progress=progress, **choices))
        console.say(f"received {client.traffic.received_bytes:,} bytes in {client.traffic.requests} requests")
        with files.naming(arguments.name), console.progress_bar("decrypting") as progress:
            options = {"page": arguments.page} | guards | scheme_options(arguments)
            decrypt.write_result(arguments, bp.Decryption(file, key, threads=threads, progress=progress, **options))
        if arguments.receipt_path or arguments.cut:
            _leave_receipt(client, arguments, file, key)


def _check(arguments: argparse.Namespace) -> None:
    """Refuse before the pull what would otherwise fail after it."""
    if not arguments.name:
        raise UsageError("no object was named", "give NAME, or pass --list to see what there is")
    if (arguments.receipt_path or arguments.cut) and (arguments.offer not in (None, "exact") or arguments.bpp):
        raise UsageError("only a whole file gets a receipt", "leave out --offer and --bpp")
    paths = [Path(each) for each in (arguments.output, arguments.receipt_path) if each and each != streams.PIPE]
    if len(paths) == 2 and paths[0].resolve() == paths[1].resolve():
        raise UsageError("the picture and the receipt have the same name", "choose another for --receipt")
    for path in paths:
        with files.accessing("write", path):
            if not path.is_dir():
                files.check_destination(path, force=arguments.force)


def _leave_receipt(client: "Client", arguments: argparse.Namespace, file: BinaryIO, key: "bp.Key") -> None:
    file.seek(0)
    if bp.info(file).offers:
        console.say("the file has offers already, and needs no receipt")
        return
    file.seek(0)
    with console.progress_bar("measuring") as progress:
        receipt = bp.receipt(file, key, threads=arguments.threads, progress=progress)
    if arguments.receipt_path:
        destination = argparse.Namespace(**vars(arguments) | {"output": arguments.receipt_path})
        with streams.open_output(destination, names.stem(arguments.name) + names.RECEIPT_SUFFIX) as output:
            output.write(receipt)
    if arguments.cut:
        console.say(f"the relay's copy now takes {client.send_receipt(receipt, arguments.name).bytes:,} bytes")
