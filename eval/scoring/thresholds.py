"""An estimate is correct when its error is strictly below a threshold."""

import numpy as np

# Made by arange as in bop_toolkit: VSD is a ratio of pixel counts, so it does meet a threshold to the last bit.
VSD_TAUS = np.arange(0.05, 0.51, 0.05)  # diameters
THRESHOLDS = {
    "vsd": np.arange(0.05, 0.51, 0.05),  # share of the visible pixels
    "mssd": np.arange(0.05, 0.51, 0.05),  # diameters
    "mspd": np.arange(5.0, 51, 5),  # pixels, in a picture MSPD_WIDTH wide
}
MSPD_WIDTH = 640
DETECTION_THRESHOLDS = {"mssd": THRESHOLDS["mssd"], "mspd": THRESHOLDS["mspd"], "mssd_mm": np.arange(2.0, 21, 2)}
ADD_DIAMETERS = 0.1
AUC_MILLIMETRES = np.arange(0.05, 100, 0.1)  # the middles of 1,000 steps up to 10 cm
