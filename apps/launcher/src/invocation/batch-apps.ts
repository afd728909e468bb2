import { readFile, stat } from 'node:fs/promises';

const known = new Map<string, { modified: number; usesBatch: boolean }>();

/** Whether a script names `millrace/batch`. */
export async function usesBatchLibrary(script: string): Promise<boolean> {
  const modified = (await stat(script)).mtimeMs;
  let answer = known.get(script);
  if (answer?.modified !== modified) {
    answer = { modified, usesBatch: (await readFile(script)).includes('millrace/batch') };
    known.set(script, answer);
  }
  return answer.usesBatch;
}
