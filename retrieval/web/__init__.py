"""The web page and the HTTP API. Only `retrieval serve` imports this package."""
