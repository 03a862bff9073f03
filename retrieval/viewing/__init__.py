"""Results for the eye: previews, drawings and reports."""
