// What a grant's patterns stand for. An index can find these values, where it could not find a pattern.
import { prepared, type Queryable } from '../queries.js';
import { likePatterns } from '../task-names.js';
import { EXECUTIONS, type Subject } from './subjects.js';

const names = prepared<{ name: string }>(`
  SELECT name FROM (
    SELECT name FROM millrace.current_tally WHERE subject = 'execution' AND grain = 'name'
    UNION SELECT name FROM ${EXECUTIONS.split.others}) known
  WHERE name LIKE ANY($1)`);

/** The names of the executions that the patterns cover. */
export async function coveredNames(db: Queryable, patterns: string[]): Promise<string[]> {
  return (await names(db, likePatterns(patterns))).map(({ name }) => name);
}

const lists = prepared<{ tasks: string }>(`
  SELECT DISTINCT tasks FROM millrace.current_tally
  WHERE subject = $1 AND grain = 'name' AND (
    SELECT bool_and(task LIKE ANY($2)) FROM string_to_table(tasks, E'\\n') task)`);

/** The values of a job table's column `tasks` of which the patterns cover every task. */
export async function coveredTasks(
  db: Queryable,
  { table }: Subject,
  patterns: string[],
): Promise<string[]> {
  return (await lists(db, table, likePatterns(patterns))).map(({ tasks }) => tasks);
}
