"""Every reuse in a collection, found from stored data alone."""
