"""The kinds of rows that a collection keeps for each image, a folder each.

`index.Index` says what a kind has to provide, and `registry` lists the kinds.
"""
