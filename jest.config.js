import { readFileSync } from 'node:fs';

const json = (file) => JSON.parse(readFileSync(new URL(file, import.meta.url), 'utf8'));
const aliases = Object.entries(json('tsconfig.base.json').compilerOptions.paths).map(
  ([name, [file]]) => [`^${name}$`, `<rootDir>/${file}`],
);

// Jest runs in CommonJS mode, so the packages that ship only ES modules are transformed too.
const esmOnly = [
  '@kubernetes',
  '@nestjs',
  'agent-base',
  'commander',
  'cookie',
  'fast-check',
  'jose',
  'oauth4webapi',
  'openid-client',
  'parse-duration',
  'path-to-regexp',
  'pure-rand',
  'socks-proxy-agent',
];

const common = {
  modulePathIgnorePatterns: ['<rootDir>/dist/', '<rootDir>/.cache/', '<rootDir>/.nx/'],
  transform: { '\\.[jt]s$': ['@swc/jest', { ...json('.swcrc'), swcrc: false }] },
  transformIgnorePatterns: [
    `^(?!.*/node_modules/(${esmOnly.join('|')})/).*/node_modules/`,
    '<rootDir>/dist/',
  ],
  moduleNameMapper: { ...Object.fromEntries(aliases), '^(\\.{1,2}/.*)\\.js$': ['$1.js', '$1.ts'] },
};

export default {
  testTimeout: 120_000,
  maxWorkers: 2,
  globalSetup: '<rootDir>/tools/test-database/start.js',
  globalTeardown: '<rootDir>/tools/test-database/stop.js',
  projects: [
    {
      ...common,
      displayName: 'default',
      testMatch: ['**/*.spec.ts', '!**/*.servers.spec.ts'],
    },
    { ...common, displayName: 'servers', testMatch: ['**/*.servers.spec.ts'] },
  ],
};
