-- Insert or replace a batch of files. A path keeps the tags that it had, under the new ones.
INSERT INTO files (location, path, image_id, size, mtime_ns, inode, tags, embedded)
SELECT *
FROM unnest(%(location)s::bytea[], %(path)s::text[], %(image_id)s::integer[], %(size)s::bigint[],
            %(mtime_ns)s::bigint[], %(inode)s::bigint[], %(tags)s::jsonb[], %(embedded)s::jsonb[])
ORDER BY 1  -- Writers that lock rows in one order cannot deadlock.
ON CONFLICT (location) DO UPDATE
SET image_id = excluded.image_id,
    size     = excluded.size,
    mtime_ns = excluded.mtime_ns,
    inode    = excluded.inode,
    tags     = files.tags || excluded.tags,
    embedded = excluded.embedded,
    former_image_id = coalesce(nullif(files.image_id, excluded.image_id), files.former_image_id)
