"""Finding, decoding and drawing pictures."""
