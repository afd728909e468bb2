import { variableName } from '@millrace/contracts';
import type { AppInputs } from './platform.js';

export const ENTRY_POINT_STYLES = ['exec', 'shell', 'boot'] as const;
export type EntryPointStyle = (typeof ENTRY_POINT_STYLES)[number];

export type EntryPoint = Pick<AppInputs, 'args' | 'env' | 'secretEnv'>;

/**
 * Passes properties as `--key=value` arguments (`exec`), as variables (`shell`) or as
 * `SPRING_APPLICATION_JSON` (`boot`). A secret one is never an argument.
 */
export function entryPoint(inputs: AppInputs, style: EntryPointStyle): EntryPoint {
  const { isSpring, properties, secretProperties, args, env, secretEnv } = inputs;
  switch (style) {
    case 'exec': {
      const options = Object.entries(properties).map(([key, value]) => `--${key}=${value}`);
      return {
        args: [...options, ...args],
        env: { ...env, MILLRACE_PROPERTY_ARGUMENTS: String(options.length) },
        secretEnv: { ...(isSpring ? asJson : asVariables)(secretProperties), ...secretEnv },
      };
    }
    case 'shell':
      // An entry point in shell form ignores arguments, so options become variables too.
      return {
        args,
        env: { ...asVariables({ ...properties, ...(isSpring && optionsIn(args)) }), ...env },
        secretEnv: { ...asVariables(secretProperties), ...secretEnv },
      };
    case 'boot':
      return {
        args,
        env,
        secretEnv: { ...asJson({ ...properties, ...secretProperties }), ...secretEnv },
      };
  }
}

function asJson(properties: Record<string, string>): Record<string, string> {
  return { SPRING_APPLICATION_JSON: JSON.stringify(properties) };
}

function asVariables(properties: Record<string, string>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(properties).map(([key, value]) => [variableName(key), value]),
  );
}

function optionsIn(args: string[]): Record<string, string> {
  return Object.fromEntries(
    args.flatMap((argument) => {
      const [, key, value = ''] = /^--([^=]+)=(.*)$/s.exec(argument) ?? [];
      return key ? [[key, value]] : [];
    }),
  );
}
