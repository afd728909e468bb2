// Checks Millrace against recorded results of SCDF: `npm run cases -- <folder>`.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { describeError } from '@millrace/contracts';
import { checkComposedRun } from './composed-runs.js';
import { checkStreamDsl } from './stream-dsl.js';
import { checkTaskDsl } from './task-dsl.js';

const suites = {
  'task-dsl.jsonl': checkTaskDsl,
  'stream-dsl.jsonl': checkStreamDsl,
  'composed-runs.jsonl': checkComposedRun,
};

const tally = { passed: 0, failed: 0 };

function fail(where: string, error: unknown): void {
  tally.failed++;
  console.error(`${where}: ${describeError(error)}\n`);
}

function checkFile(file: string, check: (recorded: never) => void): void {
  const lines = new TextDecoder().decode(readFileSync(file)).split('\n');
  if (lines.every((line) => line.trim() === '')) throw new Error('The file holds no cases.');
  lines.forEach((line, index) => {
    if (line.trim() === '') return;
    try {
      check(JSON.parse(line) as never);
      tally.passed++;
    } catch (error) {
      fail(`${file}:${index + 1}`, error);
    }
  });
}

const [folder] = process.argv.slice(2);
if (!folder) {
  console.error(`Usage: npm run cases -- <folder with ${Object.keys(suites).join(', ')}>`);
  process.exit(2);
}
for (const [name, check] of Object.entries(suites)) {
  // npm runs scripts in the project's root, and names the caller's directory in INIT_CWD.
  const file = resolve(process.env['INIT_CWD'] ?? '.', folder, name);
  try {
    checkFile(file, check);
  } catch (error) {
    fail(file, error);
  }
}
console.log(`${tally.passed} passed, ${tally.failed} failed`);
process.exitCode = tally.failed > 0 ? 1 : 0;
