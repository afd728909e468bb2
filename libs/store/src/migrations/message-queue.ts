import { sqlMigration } from './sql-migration.js';

export const MessageQueue = sqlMigration(
  'MessageQueue1798848000003',
  `
-- One row for each consuming session, alive for as long as that holds the advisory lock on its id.
CREATE TABLE millrace.queue_members (
  id int GENERATED ALWAYS AS IDENTITY (CYCLE) PRIMARY KEY
);

-- A group has a name and lasts; a listener has an owner and goes with it.
CREATE TABLE millrace.queue_groups (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  destination text NOT NULL,
  name text,
  owner int REFERENCES millrace.queue_members ON DELETE CASCADE,
  -- A partitioned group has a row for each partition, and any other has one with -1.
  partition int NOT NULL DEFAULT -1,
  UNIQUE (destination, name, partition),
  CHECK ((name IS NULL) <> (owner IS NULL))
);
CREATE INDEX ON millrace.queue_groups (owner);

-- Keys and headers are JSON text, which can hold any character.
CREATE TABLE millrace.queue_messages (
  group_id bigint NOT NULL REFERENCES millrace.queue_groups ON DELETE CASCADE,
  id bigint GENERATED ALWAYS AS IDENTITY,
  holder int REFERENCES millrace.queue_members ON DELETE SET NULL,
  expires_at timestamptz,
  key text,
  headers text NOT NULL,
  body bytea NOT NULL,
  PRIMARY KEY (group_id, id)
) WITH (
  autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000,
  autovacuum_vacuum_cost_delay = 0, vacuum_index_cleanup = on
);
CREATE INDEX ON millrace.queue_messages (holder, group_id) WHERE holder IS NOT NULL;
CREATE INDEX ON millrace.queue_messages (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE millrace.queue_dead_letters (
  group_id bigint NOT NULL REFERENCES millrace.queue_groups ON DELETE CASCADE,
  id bigint NOT NULL,
  key text,
  headers text NOT NULL,
  body bytea NOT NULL,
  reason text NOT NULL,
  PRIMARY KEY (group_id, id)
);

-- A function, because the claim must take its snapshot after the lock: only then does it see every
-- key that another member holds.
CREATE FUNCTION millrace.advance_queue(of_group bigint, member int, handled bigint[], wanted int)
RETURNS SETOF millrace.queue_messages LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_bitmapscan = off AS $$
BEGIN
  DELETE FROM millrace.queue_messages WHERE group_id = of_group AND id = ANY(handled);
  PERFORM pg_advisory_xact_lock(hashtext('millrace queue group'), hashint8(of_group));
  RETURN QUERY
    UPDATE millrace.queue_messages SET holder = member
    WHERE group_id = of_group AND id = ANY(ARRAY(
      SELECT id FROM millrace.queue_messages
      WHERE group_id = of_group AND holder IS NULL AND (key IS NULL OR key NOT IN (
        SELECT key FROM millrace.queue_messages
        WHERE holder = ANY(ARRAY(SELECT id FROM millrace.queue_members WHERE id <> member))
          AND group_id = of_group AND key IS NOT NULL))
      ORDER BY id LIMIT wanted))
    RETURNING *;
END $$;
`,
);
