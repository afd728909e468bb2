import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { transform } from '@swc/core';
import { build } from 'esbuild';

export const root = fileURLToPath(new URL('..', import.meta.url));

// esbuild drops the decorator metadata that Nest injects by, so swc compiles those files.
const decoratorMetadata = {
  name: 'decorator-metadata',
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const source = await readFile(path, 'utf8');
      if (!/^\s*@[A-Z]/m.test(source)) return undefined;
      return { contents: (await transform(source, { filename: path })).code, loader: 'js' };
    });
  },
};

/** Bundles TypeScript entry points into ES modules for Node. */
export function bundle(options) {
  return build({
    absWorkingDir: root,
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node26',
    keepNames: true,
    logLevel: 'warning',
    // Bundled CommonJS packages still call `require` for Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    plugins: [decoratorMetadata],
    ...options,
  });
}
