-- Put back the server's own values of what libpq sent for PGTZ, PGDATESTYLE and PGGEQO.
SELECT set_config(session.name, coalesce(file.setting, session.boot_val), false)
FROM pg_settings AS session
LEFT JOIN pg_file_settings AS file ON lower(file.name) = lower(session.name) AND file.applied
WHERE session.name IN ('TimeZone', 'DateStyle', 'geqo') AND session.source = 'client'
