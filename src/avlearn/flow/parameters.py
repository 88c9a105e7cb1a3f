"""The defaults of OpenCV's `DualTVL1OpticalFlow` (Zach, Pock and Bischof 2007; Sánchez et al. 2013)."""

TAU, LAMBDA, THETA, EPSILON = 0.25, 0.15, 0.3, 0.01
SCALES, SCALE_STEP, SMALLEST_SIDE = 5, 0.8, 16
WARPS, OUTER_ITERATIONS, INNER_ITERATIONS = 5, 10, 30
# Keeps the data step finite where the picture has no gradient.
FLAT = 1.1920929e-07
CUBIC = -0.75  # the bicubic kernel's parameter, in OpenCV and in torch
