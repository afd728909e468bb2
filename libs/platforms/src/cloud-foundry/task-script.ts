import type { EntryPoint } from '../entry-point.js';
import { RESULT_SIZE_LIMIT } from '../local/supervisor/results.js';
import type { AttemptId, AttemptSpec } from '../platform.js';
import { Refusal } from './http.js';
import { quoted, type StartCommand } from './start-command.js';

/** The exit status of a task that was created too late, after its start had been tried again. No other has it. */
export const SUPERSEDED = 213;
/** Linux passes no longer variable to a program. */
const LONGEST_SCRIPT = 128 * 1024 - 100;

/** Begins each line that the script itself prints. */
export function markOf({ executionId, attempt }: AttemptId): string {
  return `[millrace ${executionId}-${attempt}] `;
}

export function scriptVariable({ executionId, attempt }: AttemptId): string {
  return `MILLRACE_LAUNCH_${executionId}_${attempt}`;
}

/** All that the task's record shows. A task takes its app's variables as they are at its creation. */
export function taskCommand(id: AttemptId, nonce: string): string {
  return `set -- ${nonce}; eval "\${${scriptVariable(id)}:-exit ${SUPERSEDED}}"`;
}

/**
 * A POSIX shell script that runs the app. It does what the API has no means for: variables of the
 * task's own, a timeout, and handing back the exit message and outputs, which go through the log.
 */
export function taskScript(
  spec: AttemptSpec,
  { args, env, secretEnv }: EntryPoint,
  { line, program, directory }: StartCommand,
  nonce: string,
): string {
  const say = `printf '${markOf(spec)}%s\\n'`;
  const seconds = (ms: number): number => Math.ceil(ms / 1000);
  const exports = Object.entries({ ...env, ...secretEnv })
    .filter(([name]) => /^[a-z_]\w*$/i.test(name))
    .map(([name, value]) => `export ${name}=${quoted(value)}`);
  const script = `[ "$1" = ${nonce} ] || exit ${SUPERSEDED}
exec 2>/dev/null
for name in $(env | sed -n 's/^\\(MILLRACE_LAUNCH_[0-9_]*\\)=.*/\\1/p'); do unset "$name"; done
export MILLRACE_EXIT_MESSAGE_FILE="\${TMPDIR:-/tmp}/${nonce}.exit-message"
export MILLRACE_OUTPUTS_FILE="\${TMPDIR:-/tmp}/${nonce}.outputs"
${directory ? `cd ${quoted(directory)}` : ''}
${program ? `command -v ${quoted(program)} >/dev/null || { ${say} missing\\ ${quoted(program)}; exit 127; }` : ''}
millrace_cause=
trap 'millrace_cause=\${millrace_cause:-stop}' TERM
trap 'millrace_cause=\${millrace_cause:-timeout}' USR1
${say} begin
(
${exports.join('\n')}
set -- ${args.map(quoted).join(' ')}
eval ${quoted(line)}
) </dev/null 2>&1 &
app=$!
${spec.timeoutMs === null ? '' : `(sleep ${seconds(spec.timeoutMs)} && kill -USR1 $$) >/dev/null &`}
[ -n "$millrace_cause" ] || wait $app
status=$?
trap '' TERM USR1
if [ -n "$millrace_cause" ] && kill -TERM $app; then
  (sleep ${seconds(spec.stopGraceMs)} && kill -KILL $app) >/dev/null &
  wait $app
  status=$?
fi
hand_back() {
  [ -f "$2" ] || return
  ${say} "file $1 $(($(wc -c <"$2")))"
  head -c ${RESULT_SIZE_LIMIT + 1} "$2" | base64 -w 4000 | sed "s/^/${markOf(spec)}data $1 /"
}
hand_back MILLRACE_EXIT_MESSAGE_FILE "$MILLRACE_EXIT_MESSAGE_FILE"
hand_back MILLRACE_OUTPUTS_FILE "$MILLRACE_OUTPUTS_FILE"
${say} "end $status $millrace_cause"
exit $((status == ${SUPERSEDED} ? 1 : status))`;
  if (Buffer.byteLength(script) <= LONGEST_SCRIPT) return script;
  throw new Refusal(
    "The task's arguments and properties come to more than 128 KiB.",
    'Pass large data by its address.',
  );
}
