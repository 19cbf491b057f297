"""``blindpress pull``."""

import argparse
import contextlib
import os
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import blindpress as bp
from blindpress import files
from blindpress.cli import batches, console, decrypt, keys, relays, streams
from blindpress.cli.scheme_flags import add_scheme_flags, scheme_options
from blindpress.errors import UsageError
from blindpress.service import names
from blindpress.service.stores import is_url, open_object, open_store
from blindpress.service.tasks import Outcome

if TYPE_CHECKING:
    from blindpress.service.http.client.client import Client
    from blindpress.service.http.client.pulling import Preview

EXAMPLES = """\
  blindpress pull http://127.0.0.1:8484 --list -t tokens/read.token
  blindpress pull http://127.0.0.1:8484 page.blind -k my.key -o back.tif -t tokens/read.token
  blindpress pull https://relay.example photo.blind -k my.key --offer quarter -o preview.png
  blindpress pull https://relay.example scan.blind -k my.key --cut          # the relay then keeps it compressed
  blindpress pull https://relay.example 2024/ --all -k my.key -o scans      # only what is new
  blindpress pull https://relay.example --all --follow --sealed --delete -k my.key -o archive
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    relays.add_relay_arguments(parser)
    parser.add_argument("name", nargs="?", default="", metavar="NAME", help="the object")
    many = parser.add_mutually_exclusive_group()
    many.add_argument("--list", action="store_true", help="list the objects whose names begin with NAME")
    many.add_argument("--all", action="store_true", help="pull those of them that are not yet in the folder -o")
    parser.add_argument("--follow", action="store_true", help="with --all, go on pulling objects as they arrive")
    parser.add_argument("--json", action="store_true", help="with --all, print a line of JSON for each object")
    parser.add_argument("--sealed", action="store_true", help="keep the compressed, encrypted file, not the original")
    parser.add_argument(
        "--delete", action="store_true", help="delete an object once it is verified and durable here (write.token)"
    )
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


def run(arguments: argparse.Namespace) -> int:
    from blindpress.service.http.client.flight import share_one_heap

    client = relays.connect(arguments)
    if arguments.list:
        with client:
            rows = [(each.name, f"{each.bytes:,}") for each in client.objects(arguments.name)]
        console.print_table([("name", "bytes"), *rows])
        return 0
    _check_flags(arguments)
    share_one_heap()
    key, options = _key(arguments), {"page": arguments.page} | keys.guards(arguments) | scheme_options(arguments)
    with contextlib.ExitStack() as stack:
        stack.callback(relays.report_traffic, client)
        return (_pull_all if arguments.all else _pull_one)(stack.enter_context(client), arguments, key, options)


def _check_flags(arguments: argparse.Namespace) -> None:
    is_cut = arguments.offer not in (None, "exact") or arguments.bpp is not None
    wants_receipt = arguments.receipt_path or arguments.cut
    for is_wrong, cause, hint in [
        (not arguments.name and not arguments.all, "no object was named", "give NAME, or pass --list or --all"),
        (
            (arguments.follow or arguments.json) and not arguments.all,
            "--follow and --json are for a tree",
            "pass --all",
        ),
        (arguments.all and arguments.output in (None, streams.PIPE), "--all needs a folder", "pass -o FOLDER"),
        (
            wants_receipt and (arguments.all or arguments.delete),
            "a receipt is for one object that stays",
            "leave it out",
        ),
        (wants_receipt and is_cut, "only a whole file gets a receipt", "leave out --offer and --bpp"),
        (arguments.sealed and arguments.format, "--sealed converts nothing", "leave out --format"),
        (arguments.sealed and arguments.page, "--sealed keeps every page", "cut it afterwards with compress --pages"),
        (
            arguments.delete and (is_cut or arguments.page or arguments.allow_loss),
            "--delete needs all of an object",
            "leave out --offer, --bpp, --page and --allow-loss",
        ),
        (arguments.delete and _is_stream(arguments.output), "--delete needs an output that lasts", "pass -o FILE"),
    ]:
        if is_wrong:
            raise UsageError(cause, hint)


def _is_stream(output: str | None) -> bool:
    is_special = output and os.path.exists(output) and not (os.path.isfile(output) or os.path.isdir(output))  # noqa: PTH110, PTH112, PTH113, for Path may raise
    return output == streams.PIPE or bool(is_special)


def _key(arguments: argparse.Namespace) -> "bp.Key | None":
    """A sealed file can be kept without its key, but then nothing is verified."""
    checks = (arguments.delete, arguments.signer, arguments.require, arguments.receipt_path, arguments.cut)
    is_keyless = arguments.sealed and not (arguments.key or os.environ.get("BLINDPRESS_KEY") or any(checks))
    return None if is_keyless else keys.load_key(arguments)


def _pull_all(client: "Client", arguments: argparse.Namespace, key: "bp.Key | None", options: dict[str, Any]) -> int:
    from blindpress.service.http.client.following import each_object
    from blindpress.service.http.client.mirror import Form, Mirror

    cut = {"offer": arguments.offer, "bpp": arguments.bpp}
    form = Form(
        sealed=arguments.sealed, extension=arguments.format, allow_loss=arguments.allow_loss, cut=cut, options=options
    )
    target, flags = open_store(arguments.output), ("threads", "delete", "force", "restart")
    if not is_url(arguments.output):
        files.create_folder(arguments.output)
    mirror = Mirror(client, key, target, form, **{name: getattr(arguments, name) for name in flags})

    def outcomes() -> Generator[Outcome, None, None]:
        with (
            contextlib.suppress(*[KeyboardInterrupt] * arguments.follow),  # This is how following is meant to end.
            contextlib.closing(each_object(client, arguments.name, mirror.take, follow=arguments.follow)) as taken,
        ):
            for outcome in taken:
                if arguments.follow and outcome.status == "done" and outcome.output:
                    console.say(f"wrote {files.quoted(target.locate(outcome.output))}")
                yield outcome

    totals = batches.report(outcomes(), as_json=arguments.json)
    return console.EXIT_FAILED if totals["failed"] and not arguments.follow else 0


def _pull_one(client: "Client", arguments: argparse.Namespace, key: "bp.Key | None", options: dict[str, Any]) -> int:
    from blindpress.service.http.client.mirror import check_stands_in

    _check_outputs(arguments, arguments.output, arguments.receipt_path)
    arguments.input = f"./{names.safe_name(arguments.name)}"  # Without -o, a picture goes beside its input.
    sealed_name, seen = names.stem(arguments.input) + names.SUFFIX, list["Preview"]()

    def preflight(preview: "Preview") -> None:
        seen.append(preview)
        name = sealed_name
        if preview.description and not arguments.sealed:
            name = preview.name_for(names.own_name(arguments.input, preview.description.info.name), arguments.format)
        _check_outputs(arguments, streams.output_name(arguments, name))

    choices = {name: getattr(arguments, name) for name in ("offer", "bpp", "restart", "threads")}
    choices |= {name: options[name] for name in ("signer", "max_pixels")}
    choices["page"] = None if arguments.receipt_path or arguments.cut else arguments.page  # A receipt is of every page.
    with contextlib.ExitStack() as stack:
        with console.progress_bar("pulling") as progress:
            fetching = client.fetch(arguments.name, key, progress=progress, preflight=preflight, **choices)
            file = stack.enter_context(fetching)
        stands_in = _write(arguments, file, key, options | seen[0].for_decryption, sealed_name)
        if key and (arguments.receipt_path or arguments.cut):
            _leave_receipt(client, arguments, file, key)
    if arguments.delete:
        check_stands_in(stands_in)
        client.delete(arguments.name, id=seen[0].manifest.digest(), size=seen[0].stored_bytes)
    return 0


def _write(
    arguments: argparse.Namespace, file: BinaryIO, key: "bp.Key | None", options: dict[str, Any], sealed_name: str
) -> bool:
    """Write the output, and tell whether it stands in for the object."""
    from blindpress.service.http.client.sealing import sealed_copy

    if arguments.sealed or key is None:
        with (
            sealed_copy(file, key, arguments.threads, **options) as copy,
            streams.open_output(arguments, sealed_name) as output,
        ):
            copy.write(output)
        return copy.stands_in
    with console.progress_bar("decrypting") as progress:
        result = bp.Decryption(file, key, threads=arguments.threads, progress=progress, **options)
        decrypt.write_result(arguments, result)
    return result.verdict.fidelity != "less"


def _check_outputs(arguments: argparse.Namespace, *outputs: str | None) -> None:
    """Refuse before the pull what would otherwise fail after it."""
    named = [each for each in outputs if each and each != streams.PIPE and not each.endswith("/")]
    if len(named) == 2 and Path(named[0]).resolve() == Path(named[1]).resolve():
        raise UsageError("the picture and the receipt have the same name", "choose another for --receipt")
    for name in named:
        if is_url(name):
            store, inner = open_object(name)
            if store.find(inner) and not arguments.force:
                raise files.already_exists(name)
            continue
        with files.accessing("write", path := Path(name)):
            if not path.is_dir():
                path.resolve().parent.stat()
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
