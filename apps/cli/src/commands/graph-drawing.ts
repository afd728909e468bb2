import type { RunProgressResource, RunStepResource } from '@millrace/contracts';
import { parseTask, type Sequence, stepLabel, type TaskApp, type Transition } from '@millrace/dsl';
import type { Line } from '../terminal/live-view.js';
import { printable } from '../terminal/tables.js';

const MARKS: Record<RunStepResource['state'], string> = {
  waiting: '·',
  skipped: '-',
  queued: '○',
  starting: '▶',
  running: '▶',
  completed: '✔',
  failed: '✖',
  stopped: '■',
  lost: '?',
};

/** A line of the outline: what stands before a step's mark, and the step's label. */
interface Row {
  lead: string;
  label?: string;
}

/** The run as an outline, in which a split's branches hang side by side from one bracket. */
export function drawGraph({ dslText, steps }: RunProgressResource): Line[] {
  const byLabel = new Map(steps.map((step) => [step.label, step]));
  const rows = parseTask('run', dslText).sequences.flatMap((sequence, index) => [
    ...(index > 0 ? [{ lead: '' }] : []),
    ...rowsOf(sequence),
  ]);
  const width = Math.max(...rows.map(({ lead, label = '' }) => lead.length + label.length)) + 2;
  return rows.map(({ lead, label }) => {
    const step = label === undefined ? undefined : byLabel.get(label);
    if (!step) return { text: oneLine(lead + (label ?? '')) };
    const { state, attempt } = step;
    const name = `${lead}${MARKS[state]} ${label}`.padEnd(width);
    const isNews = state !== 'waiting' && state !== 'skipped' && state !== 'starting';
    return {
      text: oneLine(`${name}  ${standing(step)}`),
      event: isNews ? `${label} ${state} ${attempt}` : undefined,
    };
  });
}

function rowsOf(sequence: Sequence): Row[] {
  return sequence.flatMap((element) => {
    if (element.kind === 'app')
      return [appRow('', element.app), ...element.transitions.map(exitRow)];
    const branches = element.branches.flatMap((branch) =>
      rowsOf(branch).map((row, index) => ({ ...row, lead: (index ? '│  ' : '├─ ') + row.lead })),
    );
    return [{ lead: `┌ ${element.label ?? ''}`.trim() }, ...branches, { lead: '└' }];
  });
}

function exitRow({ condition, on, target }: Transition): Row {
  const lead = `  ${on === 'exit-code' ? condition : `'${condition}'`} → `;
  return target.kind === 'app' ? appRow(lead, target.app) : { lead: `${lead}:${target.label}` };
}

function appRow(lead: string, app: TaskApp): Row {
  return { lead, label: stepLabel(app) };
}

function standing(step: RunStepResource): string {
  const { state, executionId, startTime, endTime, attempt, exitStatus, reason } = step;
  const ms = startTime && (endTime ? Date.parse(endTime) : Date.now()) - Date.parse(startTime);
  const details = [
    typeof ms === 'number' && `${(Math.max(ms, 0) / 1000).toFixed(1)} s`,
    executionId && `execution ${executionId}`,
    step.carriedOver && 'in an earlier run',
    attempt && attempt > 1 && `attempt ${attempt}`,
    exitStatus && !/^(COMPLETED|FAILED)$/.test(exitStatus) && `exit status ${exitStatus}`,
    reason,
  ];
  return [state, ...details.filter(Boolean)].join(', ');
}

function oneLine(text: string): string {
  return printable(text).replaceAll('\n', ' ');
}
