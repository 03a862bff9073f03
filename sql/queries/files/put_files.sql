-- Insert or replace a batch of files. A path keeps the tags that it had, under the new ones.
-- Arrays go in binary, since bytea as text depends on standard_conforming_strings.
INSERT INTO files (location, path, image_id, size, mtime_ns, inode, volume, tags, embedded)
SELECT *
FROM unnest(%(location)b::bytea[], %(path)b::text[], %(image_id)b::integer[], %(size)b::bigint[],
            %(mtime_ns)b::bigint[], %(inode)b::bigint[], %(volume)b::bigint[], %(tags)b::jsonb[],
            %(embedded)b::jsonb[])
ORDER BY 1  -- Writers that lock rows in one order cannot deadlock.
ON CONFLICT (location, part) DO UPDATE
SET image_id = excluded.image_id,
    size     = excluded.size,
    mtime_ns = excluded.mtime_ns,
    inode    = excluded.inode,
    volume   = excluded.volume,
    tags     = files.tags || excluded.tags,
    embedded = excluded.embedded,
    former_image_id = coalesce(nullif(files.image_id, excluded.image_id), files.former_image_id)
