import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { root } from './bundle.js';

const types = join(root, 'dist/types');
rmSync(types, { recursive: true, force: true });
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.types.json'], {
  cwd: root,
  stdio: 'inherit',
});

// The workspace's aliases mean nothing in a user's project, so they become relative paths.
for (const name of readdirSync(types, { recursive: true })) {
  if (!name.endsWith('.d.ts')) continue;
  const file = join(types, name);
  const relativeTo = (library) =>
    relative(dirname(file), join(types, 'libs', library, 'src/index.js'));
  writeFileSync(
    file,
    readFileSync(file, 'utf8').replace(/@millrace\/([\w-]+)/g, (_, library) => relativeTo(library)),
  );
}
