// Runs one of the workspace's TypeScript tools: `node tools/run.js <file> [arguments]`.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { bundle, root } from './bundle.js';

const [entry] = process.argv.splice(2, 1);
const outfile = join(root, '.cache/tools', `${entry}.js`);
await bundle({ entryPoints: [entry], outfile, packages: 'external' });
await import(pathToFileURL(outfile).href);
