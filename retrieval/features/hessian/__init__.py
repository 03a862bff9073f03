"""The default extractor: extrema of the Hessian, described by gradient histograms."""
