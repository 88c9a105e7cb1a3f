"""TV-L1 optical flow, and the pictures that are made from it."""
