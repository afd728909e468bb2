import assert from 'node:assert/strict';
import {
  DslError,
  graphToText,
  parseTask,
  type TaskApp,
  type TaskGraph,
  toGraph,
} from '@millrace/dsl';

interface Problem {
  code: number;
  position: number;
}

type TaskDslCase = { name: string; dsl: string } & (
  | { ok: true; composed: boolean; apps: TaskApp[]; graph?: TaskGraph; text?: string }
  | ({ ok: false; errors?: Problem[] } & Problem)
);

const UNKNOWN_LABEL = 160;

export function checkTaskDsl(recorded: TaskDslCase): void {
  if (!recorded.ok) {
    const found = problemsOf(recorded.name, recorded.dsl);
    assert.deepEqual(comparable(found), comparable(recorded.errors ?? [recorded]));
    return;
  }
  const definition = parseTask(recorded.name, recorded.dsl);
  assert.equal(definition.composed, recorded.composed);
  assert.deepEqual(definition.apps, recorded.apps);
  const graph = toGraph(definition);
  if (recorded.graph) assert.deepEqual(graph, recorded.graph);
  if (recorded.text !== undefined) assert.equal(graphToText(graph), recorded.text);
}

function problemsOf(name: string, dsl: string): readonly Problem[] {
  try {
    parseTask(name, dsl);
    return [];
  } catch (error) {
    if (error instanceof DslError) return error.problems;
    throw error;
  }
}

/** SCDF lists unknown labels last, but in no fixed order among themselves. */
function comparable(problems: readonly Problem[]): Problem[] {
  const order = ({ code, position }: Problem): number => (code === UNKNOWN_LABEL ? position : -1);
  return problems
    .map(({ code, position }) => ({ code, position }))
    .sort((a, b) => order(a) - order(b));
}
