// Loaded before a script that has a module path: Node looks in NODE_PATH for `require`, not for `import`.
import { createRequire, registerHooks } from 'node:module';
import { pathToFileURL } from 'node:url';

registerHooks({
  resolve(specifier, context, next) {
    try {
      return next(specifier, context);
    } catch (error) {
      if (context.conditions.includes('require')) throw error;
      let path;
      try {
        path = createRequire(context.parentURL ?? import.meta.url).resolve(specifier);
      } catch {
        throw error;
      }
      return next(pathToFileURL(path).href, context);
    }
  },
});
