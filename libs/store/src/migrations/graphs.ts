import { FINAL } from '../executions/execution.js';
import { UNSEEN } from '../graphs/graph-run.js';
import { sqlMigration } from './sql-migration.js';

export const Graphs = sqlMigration(
  'Graphs1798848000006',
  `
CREATE TABLE millrace.graph_run (
  id bigint PRIMARY KEY REFERENCES millrace.execution ON DELETE CASCADE,
  job_execution_id bigint NOT NULL,
  -- Rises with each change, so that of two runners that saw the same state only one acts on it.
  turn integer NOT NULL DEFAULT 0,
  app_versions json NOT NULL,
  unfinished_children json NOT NULL
);

-- A step that was launched, or whose outcome a restart took over from an earlier run.
CREATE TABLE millrace.graph_step (
  run_id bigint NOT NULL REFERENCES millrace.graph_run ON DELETE CASCADE,
  label text NOT NULL,
  -- The turn that last changed it.
  turn integer NOT NULL,
  status text NOT NULL,
  child_id bigint,
  step_execution_id bigint,
  launched_at timestamptz NOT NULL,
  deadline timestamptz,
  ignore_exit_message boolean NOT NULL,
  reason text,
  outcome json,
  PRIMARY KEY (label, run_id)
);
CREATE INDEX graph_step_by_turn ON millrace.graph_step (run_id, turn);
CREATE INDEX graph_step_by_deadline ON millrace.graph_step (deadline) WHERE deadline IS NOT NULL;
CREATE INDEX graph_step_running ON millrace.graph_step (child_id) WHERE outcome IS NULL;

-- Spares the runner a look at every running branch of a split each time that one of them ends.
CREATE FUNCTION millrace.flag_graph_step() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  UPDATE millrace.graph_step SET turn = ${UNSEEN} WHERE child_id = NEW.id AND outcome IS NULL;
  RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION millrace.flag_graph_step FROM PUBLIC;
CREATE TRIGGER flag_graph_step AFTER UPDATE OF state ON millrace.execution FOR EACH ROW
  WHEN (NEW.parent_id IS NOT NULL AND NEW.${FINAL})
  EXECUTE FUNCTION millrace.flag_graph_step();
`,
);
