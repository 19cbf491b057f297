"""The processor that kernels are compiled for. They take their lane counts and their blocking from here.

It is this machine's, unless ``NUMBA_CPU_FEATURES`` names another. Kernels are cached under the same features.
"""

from llvmlite import binding
from numba.core import codegen, config

_FORCED = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = (codegen.get_host_cpu_features() if _FORCED is None else _FORCED).split(",")

AVX512 = "+avx512bw" in _FEATURES and "+avx512vl" in _FEATURES
AVX2 = "+avx2" in _FEATURES
NEON = binding.get_process_triple().startswith(("aarch64", "arm64"))  # Always there, and not always listed.

REGISTER_BYTES = 64 if AVX512 else 32 if AVX2 else 16
REGISTERS = 32 if AVX512 or NEON else 16
