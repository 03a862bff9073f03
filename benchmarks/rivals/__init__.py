"""The product beside a tuned rival, on tasks built from public data."""
