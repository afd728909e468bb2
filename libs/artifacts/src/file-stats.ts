import type { Stats } from 'node:fs';
import { stat } from 'node:fs/promises';

/** Undefined unless the path leads to a file. */
export async function fileStats(path: string): Promise<Stats | undefined> {
  const stats = await stat(path).catch(() => undefined);
  return stats?.isFile() ? stats : undefined;
}

/** Differs after any change, even by a copy that keeps the modification time. */
export function changeStamp({ ino, size, ctimeMs }: Stats): string {
  return `${ino}:${size}:${ctimeMs}`;
}
