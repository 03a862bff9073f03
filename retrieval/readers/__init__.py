"""Reading the tables and JSON files that users bring."""
