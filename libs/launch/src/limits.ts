import { mapValues, MillraceError, type ProcessPlan } from '@millrace/contracts';
import { isSecretName } from '@millrace/service';
import { invalidLaunch } from './errors.js';
import { fillPlaceholders, secretNames } from './placeholders.js';
import { relaxed } from './properties.js';

/** Linux's MAX_ARG_STRLEN, less the closing NUL. It holds for each variable too. */
const LARGEST_ARGUMENT = 131_071;
/** Properties travel as one JSON variable, which for a jar also holds its database settings. */
const LARGEST_PROPERTIES = 124 * 1024;
/** Linux allows 2 MiB for arguments and variables together, and macOS 1 MiB. */
const LARGEST_COMMAND_LINE = (process.platform === 'linux' ? 1536 : 512) * 1024;
/** Each argument also costs a pointer and a NUL. */
const ARGUMENT_OVERHEAD = 9;

/** Refuses a plan that could never start. */
export function checkStartable({
  args,
  appProperties,
  deployerProperties,
  placeholders,
  policy,
}: ProcessPlan): void {
  const sizes = args.map((argument) => Buffer.byteLength(argument));
  sizes.forEach((size, index) => checkSize(`Argument ${index + 1} takes`, size, LARGEST_ARGUMENT));
  checkSize(
    'The arguments together take',
    sizes.reduce((sum, size) => sum + size + ARGUMENT_OVERHEAD, 0),
    LARGEST_COMMAND_LINE,
  );
  const values = mapValues(appProperties, ({ value }) => fillPlaceholders(value, placeholders));
  checkSize(
    'The properties together take',
    Buffer.byteLength(JSON.stringify(values)),
    LARGEST_PROPERTIES,
  );
  if (policy.context)
    checkSize(
      'The context takes',
      Buffer.byteLength(JSON.stringify(policy.context)),
      LARGEST_PROPERTIES,
    );

  for (const [key, { value }] of Object.entries(deployerProperties)) {
    if (secretNames(value).length === 0 || relaxed(key) === relaxed('ready-check-database'))
      continue;
    throw invalidLaunch(
      `The deployer property "${key}" names a secret, which could then show on a command line.`,
      'Pass the secret in an app property.',
    );
  }
  for (const name of Object.values(appProperties).flatMap(({ value }) => secretNames(value))) {
    if (isSecretName(name)) continue;
    throw invalidLaunch(
      `"${name}" is not a secret's name.`,
      'Use letters, digits, "_", "." and "-", as in ${secret:DB_PASSWORD}.',
    );
  }
}

function checkSize(what: string, size: number, limit: number): void {
  if (size <= limit) return;
  throw new MillraceError('LAUNCH_TOO_LARGE', {
    kind: 'invalid',
    message: `${what} ${size} bytes, which is too large: the system can pass ${limit} to a program.`,
    remedy: 'Put the data in a file, and pass its path.',
  });
}
