-- Whether the given process is doing anything but wait for its client. Another server behind the
-- same address cannot know, and says yes.
SELECT extract(epoch FROM pg_postmaster_start_time()) <> %(server_started)s
    OR EXISTS (SELECT FROM pg_stat_activity
               WHERE pid = %(pid)s AND wait_event_type IS DISTINCT FROM 'Client')
