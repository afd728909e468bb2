import { type Fetch, MillraceClient } from '@millrace/client';
import { MillraceError } from '@millrace/contracts';
import { dataDirectory, readToken } from '@millrace/settings';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { recordedUrl } from '../data-directory.js';
import { savedLogin } from '../logins.js';
import { nodeFetch } from '../node-fetch.js';

export interface Context {
  client: MillraceClient;
  json: boolean;
  /** Prints the data with `--json`, and otherwise the text. */
  show(data: unknown, text: () => string): void;
  /** The words after `--`. */
  words: string[];
}

export function connect(
  dataDirFlag?: string,
  { env = process.env, fetch = nodeFetch }: { env?: NodeJS.ProcessEnv; fetch?: Fetch } = {},
): MillraceClient {
  const dataDir = dataDirectory({ flag: dataDirFlag, env });
  const ownUrl = recordedUrl(dataDir);
  const url = env.MILLRACE_URL || ownUrl || 'http://localhost:9393';
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) {
    throw new MillraceError('INVALID_URL', {
      kind: 'invalid',
      message: `MILLRACE_URL is "${url}".`,
      remedy: 'Write it as http://host:9393.',
    });
  }
  // The data directory's token is never sent to another machine, and a task keeps to its own.
  const isOwnServer =
    url === ownUrl || /^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(url).hostname);
  const token =
    env.MILLRACE_TOKEN ||
    env.MILLRACE_TASK_TOKEN ||
    savedLogin(dataDir, url) ||
    (isOwnServer ? readToken(dataDir) : undefined);
  return new MillraceClient({ url, token, fetch });
}

/** An id that SCDF gave under `boot3` means another row than the same id does without it. */
const fetchFromBoot3: Fetch = (url, request) =>
  nodeFetch(`${url}${url.includes('?') ? '&' : '?'}schemaTarget=boot3`, request);

/**
 * Gives a command its action, and the options that all commands which call the server have. As in
 * SCDF's shell, the option named by `subject` may also be given by position.
 */
export function onRun<Options>(
  command: Command,
  action: (options: Options, context: Context) => Promise<void>,
  {
    subject,
    optional = false,
    takesWords = false,
  }: { subject?: string; optional?: boolean; takesWords?: boolean } = {},
): void {
  const option = command.options.find((each) => each.attributeName() === subject);
  if (option) command.argument(`[${subject}]`, `the same as ${option.long}`);
  if (takesWords)
    command.argument(
      '[arguments...]',
      'after "--": arguments for the task, passed exactly as they are',
    );
  command
    .option('--json', 'print JSON')
    .option('--data-dir <folder>', "where to find the server's address and token")
    .action(async () => {
      const options = command.optsWithGlobals<Record<string, unknown> & { dataDir?: string }>();
      const words = [...command.args];
      if (option && subject) {
        const positional =
          options[subject] === undefined || !takesWords ? words.shift() : undefined;
        if (positional !== undefined && options[subject] !== undefined)
          command.error(`error: unexpected argument '${positional}'`);
        if (positional !== undefined)
          options[subject] = parsePositional(command, option, positional);
        if (options[subject] === '' || (options[subject] === undefined && !optional))
          command.error(`error: required option '${option.flags}' not specified`);
      }
      const json = options.json === true;
      const show: Context['show'] = (data, text) =>
        console.log(json ? JSON.stringify(data, withoutLinks, 2) : text());
      const fetch = options.schemaTarget === 'boot3' ? fetchFromBoot3 : nodeFetch;
      const client = connect(options.dataDir, { fetch });
      await action(options as Options, { client, json, show, words });
    });
}

function parsePositional(command: Command, option: Option, text: string): unknown {
  try {
    return option.parseArg ? option.parseArg(text, undefined) : text;
  } catch (error) {
    return command.error(`error: '${text}' is invalid. ${(error as Error).message}`);
  }
}

function withoutLinks(key: string, value: unknown): unknown {
  return key === '_links' ? undefined : value;
}

export function wholeNumber(text: string): number {
  if (/^\d{1,15}$/.test(text.trim())) return Number(text);
  throw new InvalidArgumentError('Give a whole number.');
}

export function wholeNumbers(text: string): number[] {
  return text.split(',').map(wholeNumber);
}

/** An option of SCDF's shell that scripts pass, and that Millrace has no need of. */
export function needless(flags: string): Option {
  return new Option(flags).hideHelp();
}

/** A switch that, as in SCDF's shell, may be followed by `true` or `false`. */
export function toggle(flag: string, description: string): Option {
  return new Option(`${flag} [true|false]`, description).argParser((text) => {
    if (/^(true|false)$/i.test(text)) return text.toLowerCase() === 'true';
    throw new InvalidArgumentError(`Give true or false, or put "${text}" before ${flag}.`);
  });
}
