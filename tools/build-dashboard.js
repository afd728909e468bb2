import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { root } from './bundle.js';

const MAIN = 'apps/dashboard/src/main.tsx';
const PAGE = 'apps/dashboard/src/index.html';
const ICON = 'apps/dashboard/src/icon.svg';
const folder = join(root, 'dist/dashboard');
const receipt = join(root, '.cache/dashboard-build.json');

const modified = (file) => statSync(join(root, file), { throwIfNoEntry: false })?.mtimeMs;

function isFresh() {
  if (!statSync(receipt, { throwIfNoEntry: false })) return false;
  const files = Object.entries(JSON.parse(readFileSync(receipt, 'utf8')));
  return files.every(([file, time]) => modified(file) === time);
}

/** Bundles the web page into dist/dashboard, unless nothing that went into it has changed. */
export async function buildDashboard() {
  if (isFresh()) return;
  rmSync(folder, { recursive: true, force: true });
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: [MAIN, ICON],
    outdir: join(folder, 'assets'),
    entryNames: '[name]-[hash]',
    publicPath: '/dashboard/assets',
    loader: { '.svg': 'copy' },
    bundle: true,
    splitting: true,
    format: 'esm',
    target: 'es2025',
    minify: true,
    metafile: true,
    logLevel: 'warning',
  });

  const outputOf = (entry) =>
    Object.entries(metafile.outputs).find(([, { inputs }]) => entry in inputs);
  const [script, { cssBundle, imports }] = outputOf(MAIN);
  const url = (file) => `/dashboard/assets/${basename(file)}`;
  const tags = [
    `<link rel="icon" href="${url(outputOf(ICON)[0])}" />`,
    `<link rel="stylesheet" href="${url(cssBundle)}" />`,
    `<script type="module" src="${url(script)}"></script>`,
    ...imports
      .filter(({ kind }) => kind === 'import-statement')
      .map(({ path }) => `<link rel="modulepreload" href="${url(path)}" />`),
  ];
  const html = readFileSync(join(root, PAGE), 'utf8');
  writeFileSync(join(folder, 'index.html'), html.replace('<!-- assets -->', tags.join('\n')));

  const watched = [
    ...Object.keys(metafile.inputs).filter((file) => !file.includes('node_modules')),
    PAGE,
    'package-lock.json',
    'tools/build-dashboard.js',
    'dist/dashboard/index.html',
  ];
  mkdirSync(join(root, '.cache'), { recursive: true });
  writeFileSync(receipt, JSON.stringify(Object.fromEntries(watched.map((f) => [f, modified(f)]))));
}
