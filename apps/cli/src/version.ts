import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export function packageVersion(programsDirectory: string): string {
  return (
    JSON.parse(readFileSync(join(programsDirectory, '../package.json'), 'utf8')) as {
      version: string;
    }
  ).version;
}
