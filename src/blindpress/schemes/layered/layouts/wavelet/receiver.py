"""From the passes of the wavelet layout to a picture."""

from blindpress.schemes.contract import Restored
from blindpress.schemes.layered.arrays import take
from blindpress.schemes.layered.layouts.wavelet.intervals import Intervals
from blindpress.schemes.layered.layouts.wavelet.layout import WaveletLayout
from blindpress.schemes.layered.layouts.wavelet.model import WaveletModel
from blindpress.schemes.layered.layouts.wavelet.restoration import Restorer
from blindpress.schemes.layered.nn import weights
from blindpress.schemes.layered.reader import Reader


def restore(reader: Reader[WaveletLayout]) -> Restored:
    if reader.decoder and isinstance(reader.decoder.model, WaveletModel):
        intervals: Intervals = reader.decoder.model.context
    else:
        intervals = Intervals(reader.plan.layout)
        for current, values, slots in reader.passes():
            intervals.take(current, take(values, slots))
    restorer, last = Restorer(weights.load(reader.plan.generation.weights), reader.workers), reader.stages[-1]
    samples = restorer.picture(intervals, last.passes[-1].quantiser, last.reduction.bit_length() - 1)
    offer, is_preview = last.preview or last.offer, bool(last.preview)
    return Restored(
        samples, offer, offer == "exact", verified=True, reduction=last.reduction, needs_reducing=is_preview
    )
