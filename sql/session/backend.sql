-- The process that serves this session, and when its server started.
SELECT pg_backend_pid(), extract(epoch FROM pg_postmaster_start_time())
