"""``blindpress channel``."""

import argparse
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blindpress import files
from blindpress.cli import streams
from blindpress.errors import FormatError, UsageError
from blindpress.schemes.deepnc import channel
from blindpress.service import names

EXAMPLES = """\
  blindpress channel photo.blind --variance 0.01 --seed 1 -o noisy.blind
  blindpress channel photo.blind --export -o sent.npy                   # for a real radio
  blindpress channel photo.blind --import received.npy -o noisy.blind
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=streams.location, metavar="FILE", help="a deepnc file, or - for standard input")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--variance", type=float, metavar="V", help="add Gaussian noise; the signal swings by 1")
    action.add_argument("--export", action="store_true", help="write the samples of every page as one NumPy array")
    action.add_argument("--import", dest="samples", metavar="NPY", help="replace the samples with this NumPy array")
    parser.add_argument("--mean", type=float, default=0.0, metavar="M", help="the mean of the noise (default: 0)")
    parser.add_argument("--seed", type=int, metavar="S", help="make the noise repeatable")
    streams.add_output_flags(parser, "NAME.received.blind, or NAME.npy")


def run(arguments: argparse.Namespace) -> None:
    if arguments.variance is None and (arguments.mean or arguments.seed is not None):
        raise UsageError("--mean and --seed describe the noise of --variance", "leave them out")
    name = names.stem(arguments.input) + (".npy" if arguments.export else f".received{names.SUFFIX}")
    received = None if arguments.samples is None else _load(arguments.samples)
    with streams.open_input(arguments.input) as file, streams.open_output(arguments, name) as output:
        if arguments.export:
            np.save(output, channel.export_samples(file))
        elif received is not None:
            output.write(channel.import_samples(file, received))
        else:
            output.write(channel.add_noise(file, arguments.variance, mean=arguments.mean, seed=arguments.seed))


def _load(path: str) -> NDArray[Any]:
    """Map the array, so that a header cannot ask for more memory than the file fills."""
    try:
        with files.accessing("read", path):
            return np.lib.format.open_memmap(path, "r")
    except (ValueError, OverflowError):
        raise FormatError(f"{files.quoted(path)} is not a whole array of numbers", "write it with numpy.save") from None
