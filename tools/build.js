import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { buildDashboard } from './build-dashboard.js';
import { bundle, root } from './bundle.js';

const libraries = ['batch', 'client', 'stream', 'task'].map((name) => [
  name,
  `libs/${name}/src/index.ts`,
]);

const sources = ['apps', 'libs'].flatMap((folder) =>
  readdirSync(join(root, folder), { recursive: true }).map((file) => join(folder, file)),
);

// Each `<name>.entry.ts` is a program of its own, built to `dist/<name>.js`.
const programs = sources
  .filter((file) => file.endsWith('.entry.ts'))
  .map((file) => [basename(file, '.entry.ts'), file]);

// Nest and TypeORM import these only for features that Millrace does not use.
const unusedOptionalPackages = [
  '@fastify/multipart',
  '@fastify/static',
  '@fastify/view',
  '@grpc/*',
  '@nats-io/*',
  '@nestjs/platform-express',
  '@nestjs/websockets',
  'amqp-connection-manager',
  'class-transformer',
  'class-validator',
  'ioredis',
  'mqtt',
  'nats',
  'pg-native',
];

rmSync(join(root, 'dist/chunks'), { recursive: true, force: true });
await bundle({
  entryPoints: Object.fromEntries([...libraries, ...programs]),
  outdir: 'dist',
  splitting: true,
  chunkNames: 'chunks/[name]-[hash]',
  external: unusedOptionalPackages,
  minifyWhitespace: true,
  lineLimit: 200,
});

await buildDashboard();

const json = (file) => JSON.parse(readFileSync(join(root, file), 'utf8'));
const launchOptions = json('libs/stream-apps/src/metadata/launch-requests.json');

// Metadata declares a built-in app. Every source and processor can send launch requests.
for (const file of sources.filter((file) =>
  /^(apps|libs.stream-apps).*\.metadata\.json$/.test(file),
)) {
  const metadata = json(file);
  if (/^(source|processor)\./.test(basename(file))) {
    metadata.groups.push(...launchOptions.groups);
    metadata.properties.push(...launchOptions.properties);
  }
  writeFileSync(join(root, 'dist', basename(file)), JSON.stringify(metadata));
}
