import { expandShortName } from '@millrace/artifacts';
import { type AppOption, mapValues, type StreamAppPlan } from '@millrace/contracts';
import { fillPlaceholders, relaxed, secretNames } from '@millrace/launch';
import type { BuiltInApp, Start } from './app.js';
import { mayRequestLaunches } from './launch-requests.js';
import { addressing } from './message.js';
import { invalidOption, Options } from './options.js';
import { httpRequest } from './processors/http-request.js';
import { jdbcLookUp } from './processors/jdbc.js';
import { script } from './processors/script.js';
import { bridge, filter, splitter, transform } from './processors/simple.js';
import { fileSink } from './sinks/file.js';
import { jdbcSink } from './sinks/jdbc.js';
import { logSink } from './sinks/log.js';
import { taskLauncher } from './sinks/task-launcher.js';
import { fileSource } from './sources/file.js';
import { httpSource } from './sources/http.js';
import { jdbcSource } from './sources/jdbc.js';
import { timeSource } from './sources/time.js';

/** By URI. Each has a file of the same name in `metadata/`, which lists it and gives its defaults. */
const APPS: Record<string, BuiltInApp> = {
  'builtin:source.file': mayRequestLaunches(fileSource),
  'builtin:source.http': mayRequestLaunches(httpSource),
  'builtin:source.jdbc': mayRequestLaunches(jdbcSource),
  'builtin:source.time': mayRequestLaunches(timeSource),
  'builtin:processor.bridge': mayRequestLaunches(bridge),
  'builtin:processor.filter': mayRequestLaunches(filter),
  'builtin:processor.http-request': mayRequestLaunches(httpRequest),
  'builtin:processor.jdbc': mayRequestLaunches(jdbcLookUp),
  'builtin:processor.script': mayRequestLaunches(script),
  'builtin:processor.splitter': mayRequestLaunches(splitter),
  'builtin:processor.transform': mayRequestLaunches(transform),
  'builtin:sink.file': fileSink,
  'builtin:sink.jdbc': jdbcSink,
  'builtin:sink.log': logSink,
  'builtin:sink.task-launcher': taskLauncher,
  'builtin:sink.task-launcher-dataflow': taskLauncher,
  'builtin:sink.tasklauncher-sink': taskLauncher,
};

/** These configure a Spring app's frame, and deployments carry them from habit. */
const FRAMEWORK = /^(spring|server|management|logging|wavefront)\./;

/** The plan's secrets must have been filled in. */
export function prepareBuiltIn({ app, properties }: StreamAppPlan, described: AppOption[]): Start {
  const builtIn = app.uri.startsWith(`builtin:${app.type}.`) && APPS[app.uri];
  if (builtIn) return builtIn(new Options(properties, described));
  throw invalidOption(
    `${app.uri} is not a built-in ${app.type}.`,
    'See those that are with "millrace app list".',
  );
}

/** Refuses what could not run, for a built-in app or one whose messages the runner carries. */
export function checkPlan(plan: StreamAppPlan, described: AppOption[]): void {
  if (plan.output) addressing(plan.output);
  if (plan.kind !== 'built-in') return;
  if (plan.app.type === 'source' && plan.count > 1)
    throw invalidOption(
      'A built-in source runs as one instance.',
      'Scale the apps that follow it.',
    );
  const properties = mapValues(plan.properties, (value, key) => {
    if (key.startsWith('task.launch.request.') && secretNames(value).length > 0)
      throw invalidOption(
        `${key} names a secret, which would travel in every message.`,
        'Save it with the task instead.',
      );
    // Only the runner knows the values.
    return fillPlaceholders(value, {}, () => '0');
  });
  prepareBuiltIn({ ...plan, properties }, described);
}

/** Earlier stock apps had other prefixes: `filter.expression` is now `filter.function.expression`. */
export function currentName(key: string, uri: string, all: AppOption[]): string {
  const [, prefix = '', rest = ''] = /^([^.]+)\.(.+)$/.exec(key) ?? [];
  const wasOurs = uri.endsWith(`.${prefix}`) || ['transformer', 'trigger'].includes(prefix);
  const expanded = wasOurs && !isKnown(key, all) && expandShortName(rest, { visible: all, all });
  return expanded && isKnown(expanded, all) ? expanded : key;
}

export function refuseUnknown(properties: [string, string][], all: AppOption[]): void {
  const [unknown] = properties.find(([key]) => !FRAMEWORK.test(key) && !isKnown(key, all)) ?? [];
  if (unknown === undefined) return;
  const names = all.map(({ name }) => name).join(', ');
  throw invalidOption(
    `It has no option --${unknown}.`,
    names ? `Its options are ${names}.` : 'It takes none.',
  );
}

function isKnown(key: string, all: AppOption[]): boolean {
  return all.some(({ id }) => relaxed(id) === relaxed(key));
}
