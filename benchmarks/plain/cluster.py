"""The paper's clustering with scikit-learn's defaults: mean shift at bandwidth 1, then Ward.

    python cluster.py SEED_STEP POINTS OUT

By default every point seeds the mean shift. A step above 1 spares this side most of that work.
"""

import sys
import time
from pathlib import Path

import numpy as np
from sklearn.cluster import AgglomerativeClustering, MeanShift

step, points, out = int(sys.argv[1]), np.load(sys.argv[2]), Path(sys.argv[3])
began = time.process_time()
modes = MeanShift(bandwidth=1, seeds=points[::step]).fit(points).cluster_centers_
labels = AgglomerativeClustering(len(modes)).fit_predict(points)
out.mkdir(parents=True)
np.savez(out / "result.npz", modes=modes, labels=labels, seconds=time.process_time() - began)
