import { createHash, createHmac, timingSafeEqual } from 'node:crypto';

/** Compares in a time that tells nothing about either text. */
export function sameSecret(a: string, b: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(a), digest(b));
}

export function sign(key: string, text: string): string {
  return createHmac('sha256', key).update(text).digest('base64url');
}

export interface TaskIdentity {
  executionId: number;
  attempt: number;
}

/** Signed rather than stored, so that a launch writes nothing for it. */
export function taskToken(key: string, { executionId, attempt }: TaskIdentity): string {
  const claim = `task.${executionId}.${attempt}`;
  return `${claim}.${sign(key, claim)}`;
}

export function readTaskToken(key: string, token: string): TaskIdentity | undefined {
  const [, executionId, attempt] = token.split('.').map(Number);
  if (!executionId || !attempt) return undefined;
  return sameSecret(token, taskToken(key, { executionId, attempt }))
    ? { executionId, attempt }
    : undefined;
}
