"""Looking after a collection as a whole: backups, roles, figures and psql."""
