import { ExecutionSignal, PLACED } from '../executions/execution.js';
import { signalSql } from '../signals.js';
import { sqlMigration } from './sql-migration.js';

const tables = `
CREATE SEQUENCE millrace.lock_version;

-- One execution's hold on a slice of a data source, or its request for one. Those who share a lock
-- each have a row, with one version, so the lock lasts until the last of them is gone.
CREATE TABLE millrace.lock (
  -- Also its place in the queue, among equal priorities.
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  execution_id bigint NOT NULL REFERENCES millrace.execution ON DELETE CASCADE,
  origin text NOT NULL,
  -- The execution that asked for it: an ancestor, if it is inherited.
  owner_id bigint NOT NULL,
  -- The execution and its ancestors.
  lineage bigint[] NOT NULL,
  -- Its execution may hold other locks while it waits for this one, so it can be part of a cycle.
  nested boolean NOT NULL,
  data_source text NOT NULL,
  start_ms bigint NOT NULL,
  end_ms bigint NOT NULL,
  type text NOT NULL,
  group_id text NOT NULL,
  priority integer NOT NULL,
  -- Null while it waits.
  version bigint,
  revoked boolean NOT NULL DEFAULT false,
  -- A waiter is looked at again only when the one row that it waits for changes.
  blocked_by bigint,
  due boolean NOT NULL DEFAULT true,
  requested_at timestamptz NOT NULL DEFAULT now(),
  granted_at timestamptz,
  -- For a running task's request: when it gives up, and why it was refused.
  expires_at timestamptz,
  refusal text
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000, vacuum_truncate = false);

CREATE INDEX lock_by_execution ON millrace.lock (execution_id);
CREATE INDEX lock_held ON millrace.lock (data_source, end_ms) WHERE version IS NOT NULL;
CREATE INDEX lock_queue ON millrace.lock (data_source, (-priority), id) WHERE version IS NULL;
CREATE INDEX lock_waiting_group ON millrace.lock (group_id) WHERE granted_at IS NULL;
CREATE INDEX lock_waiting_nested ON millrace.lock (id) WHERE version IS NULL AND nested;
CREATE INDEX lock_by_blocker ON millrace.lock (blocked_by) WHERE blocked_by IS NOT NULL;
CREATE INDEX lock_due ON millrace.lock (id) WHERE due;

CREATE INDEX execution_placed ON millrace.execution (id)
  WHERE state = 'queued' AND NOT held_back AND ${PLACED};

CREATE TABLE millrace.ready_check (
  execution_id bigint PRIMARY KEY REFERENCES millrace.execution ON DELETE CASCADE,
  launcher_labels text[] NOT NULL,
  due_at timestamptz NOT NULL DEFAULT now(),
  tries integer NOT NULL DEFAULT 0,
  finding text
);
CREATE INDEX ready_check_due ON millrace.ready_check (due_at);

-- It outlives the executions.
CREATE TABLE millrace.used_task_id (
  task_id text PRIMARY KEY,
  execution_id bigint NOT NULL,
  name text NOT NULL,
  generation text NOT NULL
);

CREATE TABLE millrace.query_handler (
  execution_id bigint PRIMARY KEY REFERENCES millrace.execution ON DELETE CASCADE,
  attempt integer NOT NULL
);

CREATE TABLE millrace.task_query (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  execution_id bigint NOT NULL REFERENCES millrace.execution ON DELETE CASCADE,
  query json NOT NULL,
  delivered boolean NOT NULL DEFAULT false,
  answer json
);
CREATE INDEX task_query_by_execution ON millrace.task_query (execution_id);
`;

// Triggers, so that locks follow their execution whichever service queues, ends or removes it.
const lifeCycle = `
CREATE FUNCTION millrace.lineage(bigint) RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
  ids bigint[] := '{}';
  member bigint := $1;
BEGIN
  WHILE member IS NOT NULL AND member <> ALL(ids) LOOP
    ids := ids || member;
    member := (SELECT parent_id FROM millrace.execution WHERE id = member);
  END LOOP;
  RETURN ids;
END $$;

CREATE FUNCTION millrace.group_of(e millrace.execution) RETURNS text LANGUAGE sql IMMUTABLE AS $$
  SELECT coalesce(e.plan->'policy'->>'groupId', e.task_id, 'execution-' || e.id)
$$;

-- With "version IS NULL" as a condition, a plan made while the queue was empty would scan the queue.
CREATE FUNCTION millrace.lacks_locks(bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT count(*) > count(version) FROM millrace.lock WHERE execution_id = $1);
END $$;

-- Asks for the locks that an execution needs to start, and lacks. Returns whether it must wait.
CREATE FUNCTION millrace.request_locks(e millrace.execution) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  wanted json := e.plan->'policy'->'lock';
  family bigint[] := e.id || millrace.lineage(e.parent_id);
  inherits boolean := false;
BEGIN
  IF e.parent_id IS NOT NULL THEN
    INSERT INTO millrace.lock (execution_id, origin, owner_id, lineage, nested, data_source,
      start_ms, end_ms, type, group_id, priority)
    SELECT e.id, 'inherited', owner_id, family, false, data_source, start_ms, end_ms, type, group_id, priority
    FROM millrace.lock p WHERE execution_id = e.parent_id AND (expires_at IS NULL OR version IS NOT NULL)
      AND NOT EXISTS (SELECT FROM millrace.lock WHERE execution_id = e.id
        AND (owner_id, data_source, start_ms, end_ms, type) = (p.owner_id, p.data_source, p.start_ms, p.end_ms, p.type))
    ORDER BY id;
    inherits := EXISTS (SELECT FROM millrace.lock WHERE execution_id = e.id AND origin = 'inherited');
  END IF;
  IF wanted IS NOT NULL THEN
    INSERT INTO millrace.lock (execution_id, origin, owner_id, lineage, nested, data_source,
      start_ms, end_ms, type, group_id, priority)
    SELECT e.id, 'declared', e.id, family, inherits, wanted->>'dataSource', (wanted->>'start')::bigint,
      (wanted->>'end')::bigint, wanted->>'type', millrace.group_of(e), e.priority
    WHERE NOT EXISTS (SELECT FROM millrace.lock WHERE execution_id = e.id AND origin = 'declared');
  END IF;
  PERFORM ${signalSql(ExecutionSignal.admission)};
  RETURN millrace.lacks_locks(e.id);
END $$;

CREATE FUNCTION millrace.on_constrained_launch() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NEW.plan->'policy'->'readyCheck' IS NOT NULL THEN
    INSERT INTO millrace.ready_check VALUES (NEW.id, coalesce(NEW.launcher_labels, '{}'));
    PERFORM ${signalSql(ExecutionSignal.readyCheck)};
  ELSIF millrace.request_locks(NEW) <> NEW.held_back THEN
    UPDATE millrace.execution SET held_back = NOT held_back WHERE id = NEW.id;
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER constrained_launch AFTER INSERT ON millrace.execution
  FOR EACH ROW WHEN (NEW.constrained) EXECUTE FUNCTION millrace.on_constrained_launch();

CREATE FUNCTION millrace.on_attempt_over() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NEW.attempt = OLD.attempt THEN
    DELETE FROM millrace.lock WHERE execution_id = NEW.id;
    DELETE FROM millrace.ready_check WHERE execution_id = NEW.id;
    RETURN NEW;
  END IF;
  -- Only a restored attempt keeps what the last one took on its way.
  DELETE FROM millrace.lock WHERE execution_id = NEW.id AND origin = 'taken'
    AND (version IS NULL OR NEW.pinned_to IS NULL OR OLD.revocation IS NOT NULL);
  IF OLD.revocation IS NOT NULL THEN
    UPDATE millrace.lock SET version = NULL, granted_at = NULL, revoked = false, due = true
    WHERE execution_id = NEW.id;
  END IF;
  NEW.held_back := millrace.request_locks(NEW);
  RETURN NEW;
END $$;
-- A lost execution whose launcher may return is not over: its process may still be writing.
CREATE TRIGGER attempt_over BEFORE UPDATE OF state ON millrace.execution FOR EACH ROW
  WHEN (NEW.constrained AND (NEW.attempt <> OLD.attempt OR NEW.state IN ('completed', 'failed', 'stopped')
    OR NEW.state = 'lost' AND NEW.launcher_id IS NULL))
  EXECUTE FUNCTION millrace.on_attempt_over();

CREATE FUNCTION millrace.on_lock_freed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  UPDATE millrace.lock SET due = true WHERE blocked_by = OLD.id AND NOT due;
  IF FOUND THEN PERFORM ${signalSql(ExecutionSignal.admission)}; END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER lock_removed AFTER DELETE ON millrace.lock
  FOR EACH ROW EXECUTE FUNCTION millrace.on_lock_freed();
CREATE TRIGGER lock_given_up AFTER UPDATE OF version, refusal ON millrace.lock FOR EACH ROW
  WHEN (NEW.version IS NULL AND (OLD.version IS NOT NULL OR NEW.refusal IS NOT NULL))
  EXECUTE FUNCTION millrace.on_lock_freed();

CREATE FUNCTION millrace.on_task_id() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO millrace.used_task_id VALUES (NEW.task_id, NEW.id, NEW.name, NEW.generation)
  ON CONFLICT DO NOTHING;
  RETURN NULL;
END $$;
CREATE TRIGGER task_id_used AFTER INSERT ON millrace.execution
  FOR EACH ROW WHEN (NEW.task_id IS NOT NULL) EXECUTE FUNCTION millrace.on_task_id();
`;

// Worked out on reading. Stored, it would have to be rewritten for every waiter at every handover.
const explanations = `
CREATE VIEW millrace.shown_lock AS
  SELECT l.id AS "lockId", l.execution_id AS "executionId", e.name AS "taskName",
    l.data_source AS "dataSource", l.start_ms AS start, l.end_ms AS "end", l.type,
    l.group_id AS "groupId", l.priority, l.origin, l.version, l.revoked, l.refusal,
    e.state = 'lost' AS "holderLost", to_json(l.requested_at) AS "requestTime",
    to_json(l.granted_at) AS "grantTime",
    CASE WHEN l.version IS NULL THEN (
      SELECT json_build_object('executionId', b.execution_id, 'holds', b.version IS NOT NULL,
        'revoked', b.revoked, 'lost', (SELECT state = 'lost' FROM millrace.execution WHERE id = b.execution_id))
      FROM millrace.lock b WHERE b.id = coalesce(
        (SELECT CASE WHEN version IS NOT NULL THEN id END FROM millrace.lock WHERE id = l.blocked_by),
        (SELECT id FROM millrace.lock h WHERE h.data_source = l.data_source AND h.version IS NOT NULL
          AND h.start_ms < l.end_ms AND l.start_ms < h.end_ms AND 'exclusive' IN (h.type, l.type)
          AND h.group_id <> l.group_id AND h.owner_id <> ALL(l.lineage) AND l.owner_id <> ALL(h.lineage)
          LIMIT 1),
        l.blocked_by)) END AS blocker
  FROM millrace.lock l JOIN millrace.execution e ON e.id = l.execution_id;

CREATE FUNCTION millrace.standing(bigint) RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT json_build_object(
    'locks', ARRAY(SELECT to_json(l) FROM millrace.shown_lock l
      WHERE "executionId" = e.id AND refusal IS NULL ORDER BY "lockId"),
    'check', (SELECT json_build_object('finding', finding) FROM millrace.ready_check WHERE execution_id = e.id),
    'launchers', CASE WHEN state = 'queued' AND NOT held_back AND ${PLACED} THEN ARRAY(
      SELECT json_build_object('host', host, 'up', lease_ends_at > now() AND NOT draining,
        'rival', (SELECT min(id) FROM millrace.execution WHERE state IN ('starting', 'running')
          AND launcher_id = l.id AND availability_group = e.availability_group))
      FROM millrace.launcher l WHERE labels @> coalesce(e.launcher_labels, '{}')
        AND coalesce(capacity >= e.slots, true) AND coalesce(l.id = e.pinned_to, true)) END)
  FROM millrace.execution e WHERE id = $1);
END $$;
`;

export const Locks = sqlMigration('Locks1798848000008', tables + lifeCycle + explanations);
