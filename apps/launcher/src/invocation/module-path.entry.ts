// Loaded before a script that has a module path: Node looks in NODE_PATH for `require`, not for `import`.
import { createRequire, register, type ResolveHook } from 'node:module';
import { pathToFileURL } from 'node:url';
import { isMainThread } from 'node:worker_threads';

export const resolve: ResolveHook = async (specifier, context, next) => {
  try {
    return await next(specifier, context);
  } catch (error) {
    let path;
    try {
      path = createRequire(context.parentURL ?? import.meta.url).resolve(specifier);
    } catch {
      throw error;
    }
    return next(pathToFileURL(path).href, context);
  }
};

// Node loads this file again, as the hooks, in a thread of their own.
if (isMainThread) register(import.meta.url);
