import { type LaunchRequest, parseProperties } from '@millrace/contracts';
import type { BuiltInApp } from './app.js';
import { compileExpression } from './expression/expression.js';
import { toText } from './expression/values.js';
import { type Message, MESSAGE_ID, withPayload } from './message.js';
import { invalidOption, type Options } from './options.js';

const LAUNCH_FUNCTION = /^taskLaunchRequest(Function)?$/;
/** What Spring's stock apps call their own functions. */
const OWN_FUNCTION =
  /Supplier$|^(bridge|filter|httpRequest|scriptProcessor|spel|splitter)Function$/;

/** Lets a source or processor turn its messages into launch requests, by the `task.launch.request.*` options. */
export function mayRequestLaunches(app: BuiltInApp): BuiltInApp {
  return (options) => {
    const start = app(options);
    const convert = conversion(options);
    if (!convert) return start;
    return async (context) => {
      const emit = async (messages: Message[]): Promise<void> =>
        context.emit(messages.map(convert));
      const running = await start({ ...context, emit });
      const handle = running.handle?.bind(running);
      if (!handle) return running;
      return { ...running, handle: async (message) => (await handle(message)).map(convert) };
    };
  };
}

function conversion(options: Options): ((message: Message) => Message) | undefined {
  options.atMostOne('task-name', 'task-name-expression');
  const isAskedFor =
    chainsLaunchFunction(options) ||
    ['task-name', 'task-name-expression', 'args', 'arg-expressions', 'deployment-properties'].some(
      (name) => options.has(name),
    );
  if (!isAskedFor) return undefined;
  const nameOf = options.optionalExpression('task-name-expression');
  const name = nameOf ? '' : options.text('task-name');
  const fixed = (options.optional('args') ?? '')
    .split(',')
    .map((arg) => arg.trim())
    .filter(Boolean);
  const deploymentProps = parseProperties(options.optional('deployment-properties') ?? '');
  const computed = options.list('arg-expressions').map((item) => {
    const [, key, source = ''] = /^([^=]+)=(.*)$/s.exec(item) ?? [];
    if (key) return { key: key.trim(), valueOf: compileExpression(source) };
    throw invalidOption(`"${item}" in --arg-expressions is not of the form name=expression.`);
  });
  return (message) => {
    const request: LaunchRequest = {
      name: nameOf ? toText(nameOf(message)) : name,
      args: [...fixed, ...computed.map(({ key, valueOf }) => `${key}=${toText(valueOf(message))}`)],
      deploymentProps,
      idempotencyKey: message.headers[MESSAGE_ID],
    };
    return withPayload(message, request);
  };
}

function chainsLaunchFunction(options: Options): boolean {
  // SCDF's manual writes the value in escaped quotes, which other shells pass on.
  const functions = options.optional('definition')?.match(/[^\\"'|\s]+/g) ?? [];
  const foreign = functions.find((name) => !LAUNCH_FUNCTION.test(name) && !OWN_FUNCTION.test(name));
  if (foreign === undefined) return functions.some((name) => LAUNCH_FUNCTION.test(name));
  throw invalidOption(
    `A built-in app cannot be composed with the function ${foreign}.`,
    'Put a processor, such as transform or filter, after it.',
  );
}
