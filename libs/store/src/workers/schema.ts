import { ACTIVE, ExecutionSignal } from '../executions/execution.js';
import { signalSql } from '../signals.js';

/** Part of the Batch tables' migration. Whatever fires the trigger has called `lockExecutions`. */
export const WORKERS_SCHEMA = `
-- A partition manager that holds fewer slots than its own.
CREATE TABLE millrace.lent_slot (
  execution_id bigint PRIMARY KEY REFERENCES millrace.execution ON DELETE CASCADE,
  slots integer NOT NULL,
  -- Set once it wants them back, along with the platform's limit.
  wanted_at timestamptz,
  maximum integer
);

-- Gives free slots to the managers that want theirs back, before the queue can take them. Only the
-- first in line gathers slots, so no two managers wait for each other.
CREATE FUNCTION millrace.return_slots(on_platform text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  manager record;
  free integer;
BEGIN
  FOR manager IN
    SELECT e.id, l.slots, l.maximum FROM millrace.lent_slot l
    JOIN millrace.execution e ON e.id = l.execution_id
    WHERE wanted_at IS NOT NULL AND platform = on_platform AND ${ACTIVE} ORDER BY wanted_at, e.id
  LOOP
    SELECT greatest(manager.maximum - coalesce(sum(slots), 0), 0) INTO free FROM millrace.execution
    WHERE platform = on_platform AND ${ACTIVE} AND id <> manager.id;
    UPDATE millrace.execution SET slots = least(free, manager.slots) WHERE id = manager.id;
    EXIT WHEN free < least(manager.slots, manager.maximum);
    DELETE FROM millrace.lent_slot WHERE execution_id = manager.id;
    PERFORM ${signalSql(ExecutionSignal.graph, 'manager.id')};
  END LOOP;
END $$;

CREATE FUNCTION millrace.settle_lent_slots() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  own integer;
  worker bigint;
BEGIN
  IF NOT EXISTS (SELECT FROM millrace.lent_slot) THEN RETURN NULL; END IF;
  DELETE FROM millrace.lent_slot WHERE execution_id = NEW.id RETURNING slots INTO own;
  IF FOUND THEN
    -- A manager has ended while it waited. Its next attempt needs its slots, and none of its workers.
    UPDATE millrace.execution SET slots = own WHERE id = NEW.id;
    FOR worker IN
      UPDATE millrace.execution SET stop_requested = true, not_before = NULL
      WHERE parent_id = NEW.id AND kind = 'process' AND NOT stop_requested
        AND state IN ('queued', 'starting', 'running', 'lost') RETURNING id
    LOOP
      PERFORM ${signalSql(ExecutionSignal.stop, 'worker')}, ${signalSql(ExecutionSignal.queued)};
    END LOOP;
  END IF;
  PERFORM millrace.return_slots(NEW.platform);
  RETURN NULL;
END $$;
CREATE TRIGGER settle_lent_slots AFTER UPDATE ON millrace.execution FOR EACH ROW
  WHEN (NEW.kind = 'process' AND OLD.${ACTIVE} AND NOT NEW.${ACTIVE})
  EXECUTE FUNCTION millrace.settle_lent_slots();
`;
