-- Record why a file, or a part of it, was not indexed.
INSERT INTO failures (location, path, reason, attempt, kinds, is_empty)
VALUES (%s, %s, %s, %s, %s, %s)
ON CONFLICT (location) DO UPDATE
SET (reason, attempt, kinds, is_empty, failed_at)
  = (excluded.reason, excluded.attempt, excluded.kinds, excluded.is_empty, now())
