import assert from 'node:assert/strict';
import { DslError, parseStream, printStream, type StreamDefinition } from '@millrace/dsl';

type StreamDslCase = { name: string; dsl: string } & (
  ({ ok: true } & StreamDefinition) | { ok: false; code: number; position: number }
);

export function checkStreamDsl(recorded: StreamDslCase): void {
  const { name, dsl } = recorded;
  if (!recorded.ok) {
    assert.throws(
      () => parseStream(name, dsl),
      (error) => {
        assert(error instanceof DslError);
        const [{ code, position }] = error.problems;
        assert.deepEqual([code, position], [recorded.code, recorded.position]);
        return true;
      },
    );
    return;
  }
  const { inlineName, source, sink, apps } = recorded;
  const definition = parseStream(name, dsl);
  assert.deepEqual(definition, { name, inlineName, source, sink, apps });
  assert.deepEqual(parseStream(name, printStream(definition)), { ...definition, inlineName: null });
}
