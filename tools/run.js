// Runs one of the workspace's TypeScript tools: `node tools/run.js <file> [arguments]`.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { bundle, root } from './bundle.js';

const [entry, ...args] = process.argv.slice(2);
const outfile = join(root, '.cache/tools', `${entry}.js`);
await bundle({ entryPoints: [entry], outfile, packages: 'external' });

// In a process of its own, so that a measurement does not carry the bundler's memory.
const tool = spawn(process.execPath, [outfile, ...args], { stdio: 'inherit' });
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => tool.kill(signal));
tool.on('exit', (code) => process.exit(code ?? 1));
