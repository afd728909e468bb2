import { client } from '../server/client.js';
import { useData } from '../server/data.js';

export function useTaskNames(): string[] {
  const read = async (): Promise<string[]> => (await client.tasks.list()).map(({ name }) => name);
  return useData(['task-names'], read, { pushed: false }).data ?? [];
}
