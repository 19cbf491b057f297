"""The features that ``scaling.py`` times, each as a few steps in the current folder.

``run(label, command, function, *arguments)`` times a step both ways, and returns what the function does. The commands
find the picture as ``in.png`` and the key as ``key``. Fresh processes import this module, so it imports little.
"""

from pathlib import Path

import blindpress as bp


def round_trip(run, image, key, owner=None, relay=None):
    """Time the three roles with these options. Return the compressed file and the result."""
    owner, relay = owner or {}, relay or {}
    sealed = run("encrypt", f"encrypt in.png -k key -fo a.blind {flags(owner)}", bp.encrypt, image, key, **owner)
    small = run("compress", f"compress a.blind -fo b.blind {flags(relay)}", bp.compress, sealed, **relay)
    return small, run("decrypt", "decrypt b.blind -k key -fo out.png", bp.decrypt, small, key)


def flags(options):
    return " ".join(f"--{name.replace('_', '-')}={value}".removesuffix("=True") for name, value in options.items())


def check(result, image):
    assert (result.exact, result.verified) == (True, True)
    assert (result.pages[0].samples.reshape(image.shape) == image).all()


def page(run, image, key):
    small, result = round_trip(run, image, key)
    check(result, image)
    run("verify", "verify b.blind -k key --against in.png", bp.verify, small, key, against=image)
    run("info", "info b.blind", bp.info, small)


def photograph(run, image, key):
    check(round_trip(run, image, key)[1], image)


def lossy(run, image, key):
    round_trip(run, image, key, {"offers": "all"}, {"bpp": 1})


def unmeasured(run, image, key):
    sealed = run("encrypt", "encrypt in.png -k key --offers none -fo a.blind", bp.encrypt, image, key, offers="none")
    receipt = run("receipt", "receipt a.blind -k key -fo a.receipt", bp.receipt, sealed, key)
    run("cut by it", "compress a.blind --receipt a.receipt -fo b.blind", bp.compress, sealed, receipt=receipt)
    run("blind cut", "compress a.blind --bpp 0.3 -fo b.blind", bp.compress, sealed, bpp=0.3)


def server(run, image, key):
    from service import Relay

    for name, offers in ("a.blind", "exact"), ("b.blind", "none"):
        Path(name).write_bytes(bp.encrypt(image, key, offers=offers))
    run("start, and a first push", None, start_and_upload, "a.blind")
    with Relay(Path()) as relay:
        url = relay.url
        upload(url, "a.blind")  # The server loads its kernels.
        push, pull = f"push -f -t tokens/write.token {{}} {url}", f"pull {url} -k key -t tokens/read.token -fo out.png"
        run("push, compressed there", push.format("a.blind"), upload, url, "a.blind")
        check(run("pull", f"{pull} a.blind", download, url, "a.blind", key), image)
        run("push, no offers", push.format("b.blind"), upload, url, "b.blind")
        download(url, "b.blind", key, offer="quarter")  # And those that answer questions.
        check(run("pull by syndromes", f"{pull} b.blind", download, url, "b.blind", key), image)


def connect(url):
    return bp.Client(url, Path("tokens/write.token").read_text())


def upload(url, name):
    with connect(url) as client:
        client.push(name, name, force=True)


def start_and_upload(name):
    from service import Relay

    with Relay(Path()) as relay:
        upload(relay.url, name)


def download(url, name, key, **options):
    with connect(url) as client:
        return client.pull(name, key, **options)


def mrf(run, image, key):
    check(round_trip(run, image, key, {"scheme": "mrf", "preset": "tuned"})[1], image)


def sparse(run, image, key):
    round_trip(run, image, key, {"scheme": "sparse", "allow_leakage": True}, {"bpp": 1})


def deepnc(run, image, key):
    round_trip(run, image, key, {"scheme": "deepnc"})


def omp(run, image, _):
    patches = bp.sparse.to_patches(image.mean(axis=2)).T
    run("8 atoms a patch", None, bp.sparse.omp, bp.sparse.trained_dictionary(), patches, sparsity=8)
