import { join } from 'node:path';

const ALWAYS_INHERITED = [
  'PATH',
  'HOME',
  'USER',
  'LOGNAME',
  'TMP',
  'TMPDIR',
  'TZ',
  'LANG',
  'LANGUAGE',
  'LC_*',
  'JAVA_HOME',
];

/** A short fixed list, and those that match: a name, or a prefix that ends in `*` (SCDF writes `.*`). */
export function inheritedVariables(
  env: NodeJS.ProcessEnv,
  patterns: string[],
): Record<string, string> {
  const wanted = [...ALWAYS_INHERITED, ...patterns.map((pattern) => pattern.trim())];
  const matches = (name: string): boolean =>
    wanted.some((pattern) =>
      pattern.endsWith('*') ? name.startsWith(pattern.replace(/\.?\*$/, '')) : name === pattern,
    );
  // However wide a pattern is, Millrace's own token, database and secrets are not an app's business.
  const passed = Object.entries(env).filter(
    ([name]) => !name.startsWith('MILLRACE_') && matches(name),
  );
  return Object.fromEntries(passed) as Record<string, string>;
}

/** The Java, and the options for it, that a jar's deployer properties ask for. */
export function javaCommand(
  deployer: (key: string) => string | undefined,
  bootVersion: string,
): { command: string; options: string[] } {
  const javaHome = deployer(`local.javaHomePath.${bootVersion}`);
  const words = deployer('local.javaOpts')?.match(/(?:[^\s"]|"[^"]*")+/g) ?? [];
  const options = words.map((option) => option.replaceAll('"', ''));
  const memory = deployer('memory');
  if (memory && !options.some((option) => option.startsWith('-Xmx')))
    options.push(`-Xmx${heapSize(memory)}`);
  return {
    command: deployer('local.javaCmd') ?? (javaHome ? join(javaHome, 'bin/java') : 'java'),
    options,
  };
}

/** A bare number is mebibytes to SCDF and bytes to Java. */
function heapSize(memory: string): string {
  return /^\d+$/.test(memory) ? `${memory}m` : memory.replace(/i?b?$/i, '');
}
