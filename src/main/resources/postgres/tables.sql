-- Describes tables as SourceCatalog.Described, for a publication's name and an array of oids. It takes no lock, so a
-- migration cannot hold it up. The two placeholders stand for what only newer servers have.
SELECT to_json(described) FROM (
  SELECT c.oid::bigint, n.nspname AS schema, c.relname AS name, c.relkind = 'p' AS partitioned,
    quote_ident(current_user) AS role,
    has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AS readable,
    row_security_active(c.oid) AS "hidesRows",
    member.oid IS NOT NULL AS member,
    CASE WHEN p.puballtables OR %1$s THEN concat('all.', p.oid, '.', p.xmin, '.', %2$s)
      WHEN member.oid IS NOT NULL THEN concat(member.oid, '.', p.xmin) ELSE '' END AS "publishedBy",
    coalesce(to_jsonb(member) ->> 'prqual', to_jsonb(member) ->> 'prattrs') IS NOT NULL AS filtered,
    coalesce(p.pubviaroot, true) AS "sentAsRoot",
    coalesce(to_jsonb(p) ->> 'pubgencols' = 's', p.oid IS NULL AND current_setting('server_version_num')::int >= 180000)
      AS "sendsGenerated",
    coalesce(key.columns, '{}') AS key, coalesce(key.oid, 0)::bigint AS "keyOid", coalesce(key.isPrimary, false) AS "primaryKey",
    (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND attisdropped) AS "droppedColumns",
    (SELECT md5(coalesce(string_agg(xmin::text, ',' ORDER BY attnum), '')) FROM pg_attribute
      WHERE attrelid = c.oid AND attnum > 0) AS "columnVersions",
    coalesce((SELECT json_agg(col ORDER BY number) FROM (
      SELECT attnum AS number, attname AS name, atttypid::bigint AS "typeOid", atttypmod AS modifier,
        attgenerated::text AS generated,
        EXISTS (SELECT FROM pg_attribute own WHERE own.attrelid = ANY (tree.oids) AND own.attname = a.attname
          AND own.atthasmissing) AS filled
      FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) col), '[]') AS columns,
    coalesce((SELECT json_agg(part ORDER BY oid) FROM (
      SELECT oid::bigint, oid::regclass::text AS name, relfilenode::bigint + (attached << 32) AS file,
        relreplident::text AS identity, relkind = 'r' AND relpersistence = 'p' AS logged
      FROM pg_class JOIN unnest(tree.oids, tree.attached) AS below (oid, attached) USING (oid) WHERE relkind <> 'p') part), '[]') AS parts
  FROM pg_class c
  JOIN pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN pg_publication p ON p.pubname = ?
  LEFT JOIN pg_publication_rel member ON member.prpubid = p.oid AND member.prrelid = c.oid
  -- "attached" stands for the transactions that have put a partition in its place, and so changes if it was out for a while.
  CROSS JOIN LATERAL (
    WITH RECURSIVE below (oid, attached) AS (
      SELECT c.oid, 0::bigint
      UNION SELECT inhrelid, (31 * attached + pg_inherits.xmin::text::bigint) & 2147483647
      FROM pg_inherits JOIN below ON inhparent = below.oid
      WHERE c.relkind = 'p' AND NOT inhdetachpending)
    SELECT array_agg(oid) AS oids, array_agg(attached) AS attached FROM below) tree
  -- A deferrable key lets two rows share it within a transaction, so it identifies no row.
  LEFT JOIN LATERAL (
    SELECT (indkey::int2[])[0:indnkeyatts - 1] AS columns, indisprimary AS isPrimary,
      coalesce((SELECT min(oid::bigint) FROM pg_constraint WHERE conindid = indexrelid AND conrelid = c.oid
        AND contype IN ('p', 'u')), indexrelid::bigint) AS oid
    FROM pg_index WHERE indrelid = c.oid AND indisvalid AND indimmediate
      AND CASE WHEN c.relreplident = 'i' AND c.relkind = 'r' THEN indisreplident ELSE indisprimary END
    LIMIT 1) key ON true
  WHERE c.oid = ANY (?::oid[])
) described
