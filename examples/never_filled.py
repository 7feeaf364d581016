"""A large local array is meant to hold a row's weights, and is never filled. The mean is NaN."""

import numpy as np
from numba import cuda

SAMPLES = 1000


@cuda.jit
def weighted_mean(values, weights):
    total = mass = 0.0
    for k in range(SAMPLES):
        weight = weights[k]  # WARN
        total += weight * values[k]
        mass += weight
    return total / mass


@cuda.jit
def row_means(table, means):
    row = cuda.grid(1)
    weights = cuda.local.array(SAMPLES, np.float32)
    means[row] = weighted_mean(table[row], weights)


means = cuda.device_array(4, np.float32)
row_means[1, 4](cuda.to_device(np.ones((4, SAMPLES), np.float32)), means)
print(means.copy_to_host())
