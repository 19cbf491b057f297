import numpy as np

from blindpress.schemes.contract import Restored


def restore(reader):
    geometry, offer = reader.plan.layout.geometry, reader.stages[-1].offer
    samples = reader.private[0] + sum(values[slots] << current.shift for current, values, slots in reader.passes())
    return Restored(samples.astype(np.uint8).reshape(geometry.height, geometry.width, 1), offer, offer == "exact", True)
