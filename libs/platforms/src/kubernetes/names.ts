import { createHash } from 'node:crypto';
import { MillraceError } from '@millrace/contracts';
import type { AttemptId } from '../platform.js';

const LONGEST_TASK_NAME = 63;
/** A StatefulSet's name must leave room for a hash within a label's 63 characters. */
const LONGEST_OBJECT_NAME = 52;

export const LABELS = {
  /** Which installation's and account's, and whether a task or an app. The watch selects by it. */
  owner: 'millrace/owner',
  /** Which attempt or instance. */
  key: 'millrace/key',
};

export const MAIN_CONTAINER = 'main';
export const OUTPUTS_CONTAINER = 'millrace-outputs';

export function ownerOf(kind: 'tasks' | 'apps', installationId: string, account: string): string {
  const digest = createHash('sha256').update(`${installationId} ${account}`).digest('hex');
  return `${kind}-${digest.slice(0, 12)}`;
}

export function keyOf({ executionId, attempt }: AttemptId): string {
  return `${executionId}-${attempt}`;
}

export function attemptOf(key: string): AttemptId {
  const [executionId = 0, attempt = 0] = key.split('-').map(Number);
  return { executionId, attempt };
}

/** The same for every launcher, so the API server lets only one of them create it. */
export function objectName(readable: string, key: string, owner: string): string {
  const end = `-${key}-${owner.slice(-6)}`;
  const start = labelValue(readable.slice(0, LONGEST_OBJECT_NAME - end.length));
  return (start.toLowerCase() || 'millrace') + end;
}

export function labelValue(text: string): string {
  return text
    .replace(/[^a-z\d]+/gi, '-')
    .slice(0, LONGEST_TASK_NAME)
    .replace(/^-|-$/g, '');
}

/** SCDF's rule, under which the label `task-name` is exactly the name. */
export function checkTaskName(name: string): void {
  if (name.length <= LONGEST_TASK_NAME && /^[a-z]([-a-z\d]*[a-z\d])?$/i.test(name)) return;
  throw new MillraceError('INVALID_TASK_NAME', {
    kind: 'invalid',
    message: `The task name ${name} cannot be used on Kubernetes.`,
    remedy: `Use at most ${LONGEST_TASK_NAME} letters, digits and hyphens, with a letter first and no hyphen last.`,
  });
}
