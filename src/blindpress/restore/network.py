"""A convolutional network in an ONNX file, run by ONNX Runtime."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np

from blindpress.errors import MissingExtraError, UsageError, needing_extra
from blindpress.files import PathLike, accessing, quoted
from blindpress.native.workers import Workers
from blindpress.restore.bicubic import Floats

MODELS = Path(__file__).with_name("models")
# Best first. Providers that call a remote service, or build an engine anew for each size of tile, are left out.
PROVIDERS = ("CUDA", "MIGraphX", "ROCM", "Dml", "OpenVINO", "CoreML", "CPU")
_FORM = "export one float32 input and output of shape (1, channels, height, width), with height and width left free"


class Network:
    """A loaded network, which `denoise` and `upscale` can use again and again.

    Parameters
    ----------
    path
        An ONNX file with one float32 input and one output, both of shape (1, channels, height, width), with values
        from 0 to 1 and any height and width. The output has 1 or 3 channels. Its metadata may give ``margin``, the
        radius of its receptive field in input pixels (64 otherwise), and ``stride``, of which its input's sides
        must be multiples (16 otherwise). A denoiser that knows one strength of noise may give that as ``sigma``.
    threads
        Defaults to every usable core.

    Attributes
    ----------
    inputs, outputs : int
        The numbers of channels.
    scale : int
        How many times larger than its input the output is.
    """

    def __init__(self, path: PathLike, threads: int | None = None) -> None:
        self.name = quoted(path)
        with accessing("read", path):
            Path(path).open("rb").close()
        with Workers(threads) as workers, self._failures():
            self._session = _open_session(path, workers.count)
            (self._input,) = self._session.get_inputs()
            _, self.inputs, _, _ = self._input.shape
            metadata = self._session.get_modelmeta().custom_metadata_map
            self.margin, self.stride = int(metadata.get("margin", 64)), int(metadata.get("stride", 16))
            self.sigma = float(metadata.get("sigma", 0))
        if not (0 <= self.margin <= 512 and 1 <= self.stride <= 128 and 0 <= self.sigma <= 1):
            raise UsageError(f"{self.name} gives a margin past 0 to 512, a stride past 1 to 128 or a sigma past 0 to 1")
        self.outputs, self.scale = self._probe()

    @classmethod
    def shipped(cls, name: str, threads: int | None = None) -> Self:
        """Load ``upscale``, ``denoise`` or ``pad``, or the published architectures ``vdsr`` and ``dncnn``."""
        return cls(MODELS / f"{name}.onnx", threads)

    def __call__(self, planes: Floats) -> Floats:
        """Run the network on the whole of an array of shape (height, width, inputs)."""
        height, width = planes.shape[:2]
        planes = planes.transpose(2, 0, 1)
        if height % self.stride or width % self.stride:
            planes = np.pad(planes, ((0, 0), (0, -height % self.stride), (0, -width % self.stride)), "symmetric")
        with self._failures():
            ((output,),) = self._session.run(None, {self._input.name: planes[None]})
        if output.shape[1:] != (planes.shape[1] * self.scale, planes.shape[2] * self.scale):
            raise UsageError(f"the output of {self.name} does not grow with its input", _FORM)
        return output[:, : height * self.scale, : width * self.scale].transpose(1, 2, 0)

    def _probe(self) -> tuple[int, int]:
        side = self.stride * -(-32 // self.stride)
        with self._failures():
            blank = np.zeros((1, self.inputs, side, side), np.float32)
            (output,) = self._session.run(None, {self._input.name: blank})
            _, channels, height, _ = output.shape
        if channels not in (1, 3) or height % side or output.dtype != np.float32:
            raise UsageError(f"{self.name} turns {blank.shape} into {output.shape}, which is no picture of it", _FORM)
        return channels, height // side

    @contextlib.contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except MissingExtraError:
            raise
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
            reason = str(error).partition("\n")[0]
            raise UsageError(f"cannot use {self.name} as a network: {reason!r}", _FORM) from error


def _open_session(path: PathLike, threads: int) -> Any:
    # Official builds report to their maker unless this is set before the import.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    with needing_extra("running a network", "papers"):
        import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # A plan is kept for each size of tile, which doubles the memory and saves no time.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.force_spinning_stop", "1")
    present = onnxruntime.get_available_providers()
    providers = [provider for name in PROVIDERS if (provider := f"{name}ExecutionProvider") in present]
    return onnxruntime.InferenceSession(os.fspath(path), options, providers)
