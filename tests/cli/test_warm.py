"""After ``blindpress warm``, nothing is left to compile."""

from pathlib import Path

from PIL import Image
from support import run_command, run_python

from blindpress.lab import samples

SCRIPT = """
import io, sys
from pathlib import Path
import numpy as np
from PIL import Image
import blindpress as bp
from blindpress.cli.main import main
from blindpress.lab import samples
from blindpress.lab.pictures import saved
from blindpress.native.cache import KernelCache

assert main(["warm"]) == 0
load = KernelCache.load_overload
KernelCache.load_overload = lambda self, *rest: print(self._function.__qualname__, rest[0]) or load(self, *rest)

for path in Path(sys.argv[1]).glob("*.blind"):
    bp.decrypt(path, bp.Key.load(path.with_name("test.key")))
key, photo = bp.Key.generate(), samples.photograph(75, 91, seed=3, colour=True)
pictures = [samples.document(150, 333).T, photo[::-1], np.dstack([photo, photo[..., 0]]), photo[:, :1, 0]]
pictures += [photo[:1, :1], photo[:1] * np.uint16(200), np.asfortranarray(photo[:9, :2, 1])]
pictures += [Image.fromarray(photo).quantize(9), io.BytesIO(saved(Image.fromarray(photo), "JPEG", progressive=True))]
for picture in pictures:
    for offers in "exact", "all":
        sealed = bp.encrypt(picture, key, offers=offers)
        for offer in bp.info(sealed).offers[:1] + bp.info(sealed).offers[-1:]:
            np.asarray(bp.decrypt(bp.compress(sealed, offer=offer.name), key))
        getattr(picture, "seek", int)(0)
"""


def test_other_pictures_and_the_stored_files_need_no_further_kernel():
    assert run_python(SCRIPT, Path(__file__).parents[1] / "schemes/layered/vectors", timeout=900) == ""


def test_it_fails_when_there_is_nowhere_to_keep_the_result(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "/dev/null/cache")
    finished = run_command("warm", text=True)
    assert finished.returncode == 1
    assert "set NUMBA_CACHE_DIR" in finished.stderr


def test_loading_compiled_kernels_does_not_import_scipy(desk, command):
    """A kernel that uses one of NumPy's reductions would, and that takes a quarter of a command's start."""
    script = "import sys; from blindpress.cli.main import main; main(sys.argv[1].split()); print(*sys.modules)"
    Image.fromarray(samples.document(400, 480)).save("large.tif")
    assert command(line := "encrypt large.tif -k my.key -f").status == 0
    assert "scipy.linalg" not in run_python(script, line).split()
