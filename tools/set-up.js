// Makes a fresh clone runnable: installs the packages when they are missing or stale, then builds.
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';

const modified = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (modified('node_modules/.package-lock.json') < modified('package-lock.json')) {
  console.log('Installing packages...');
  execFileSync('npm', ['ci', '--include=dev', '--loglevel=error'], { stdio: 'inherit' });
} else {
  await import('./build.js');
}
