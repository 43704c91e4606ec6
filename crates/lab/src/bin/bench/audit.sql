-- Adds a year of entries to the audit trail. Building the indexes afterwards is several times quicker.
SET maintenance_work_mem = '512MB';
CREATE TEMPORARY TABLE indexes AS
    SELECT indexname, indexdef FROM pg_indexes WHERE tablename = 'audit' AND indexdef NOT LIKE '%UNIQUE%';
SELECT format('DROP INDEX %I', indexname) FROM indexes \gexec
-- A page does not read the hash chain.
ALTER TABLE audit DISABLE TRIGGER USER;

INSERT INTO audit (at, actor, action, connection, queue, plan_id, details)
SELECT now() - interval '365 days' * (1 - n::float / :rows),
       'user' || n / 5 % 50,
       (ARRAY['plan_created', 'plan_dry_run', 'plan_approved', 'plan_started', 'plan_ended'])[n % 5 + 1],
       CASE WHEN n < 50 THEN 'retired' ELSE 'broker' || n / 5 % 3 END,
       'q' || n / 5 % 199,
       'plan_' || lpad((n / 5)::text, 12, '0'),
       '{"count": 1200}'
FROM generate_series(1, :rows) AS n;

ALTER TABLE audit ENABLE TRIGGER USER;
SELECT indexdef FROM indexes \gexec
ANALYZE audit;
CHECKPOINT;
