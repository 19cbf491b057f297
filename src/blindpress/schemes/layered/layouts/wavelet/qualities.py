"""The PSNR of each lossy offer, which the owner records for the key holder."""

import numpy as np

_DB_BETWEEN_CHECKS = 7
_BEST_DB = 200


class Qualities:
    """Restoring every offer would take longer than all else. So a few are checked, and correct the rest's forecasts."""

    def __init__(self) -> None:
        self._forecasts_db: list[float] = []
        self._corrections_db: dict[float, float] = {}

    def add(self, forecast_db: float, *, is_last: bool) -> bool:
        """Note what the errors of the next offer's coefficients come to. Return whether to `check` that offer."""
        self._forecasts_db.append(forecast_db)
        return is_last or forecast_db >= max(self._corrections_db, default=-np.inf) + _DB_BETWEEN_CHECKS

    def check(self, psnr_db: float) -> None:
        """Note the PSNR of the latest offer's restored picture."""
        self._corrections_db[self._forecasts_db[-1]] = min(psnr_db, _BEST_DB) - self._forecasts_db[-1]

    def encode(self) -> bytes:
        """Write each offer's gain on the one before, in hexadecimal digits of which ``f`` means "and more"."""
        checked, known = np.array(sorted(self._corrections_db.items())).T
        corrections = np.interp(self._forecasts_db, checked, known)
        steps = np.rint(10 * (corrections + self._forecasts_db)).astype(int)
        gains = np.diff(np.maximum.accumulate([0, *steps]))
        digits = "".join("f" * (gain // 15) + f"{gain % 15:x}" for gain in gains)
        return bytes.fromhex(digits + "f" * (len(digits) % 2))
