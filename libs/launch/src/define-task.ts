import { maskProperties, maskValue, MillraceError } from '@millrace/contracts';
import {
  childDefinitions,
  compileFlow,
  isTerminal,
  parseTask,
  printTask,
  type TaskDefinition,
} from '@millrace/dsl';
import {
  type DefinitionContent,
  findAppVersions,
  findDefinitions,
  type Queryable,
  recordAudit,
  removeStepDefinitions,
  saveDefinitions,
  type StoredDefinition,
} from '@millrace/store';
import { noSuchApp } from './errors.js';
import { policyOf } from './policy.js';
import { checkPropertyKeys } from './properties.js';

const LONGEST_NAME = 255;

export function maskedDsl({ name, dsl }: Pick<DefinitionContent, 'name' | 'dsl'>): string {
  return printTask(parseTask(name, dsl), maskValue);
}

/**
 * Checks a definition, and stores it with one more for each step if it is composed. Call it within
 * `changeCatalog`, which makes it all or nothing.
 */
export async function defineTask(
  tx: Queryable,
  content: DefinitionContent,
  { action, by }: { action: 'CREATE' | 'UPDATE'; by: string | null },
): Promise<StoredDefinition> {
  const { name } = content;
  const parsed = parseTask(name, content.dsl);
  const [parent, ...steps] = definitionRows(content, parsed);

  if (action === 'UPDATE') await removeStepDefinitions(tx, name);
  await checkNames(
    tx,
    (action === 'CREATE' ? [parent, ...steps] : steps).map((each) => each.name),
  );
  await checkRegistered(
    tx,
    parsed.apps.filter((app) => !parsed.composed || !isTerminal(app)),
  );
  const saved = await saveDefinitions(tx, [parent, ...steps], by);
  const data = JSON.stringify({
    dslText: printTask(parsed, maskValue),
    properties: maskProperties(content.properties),
  });
  await recordAudit(tx, [{ operation: 'TASK', action, subject: name, data, createdBy: by }]);
  return saved.find((each) => each.name === name) as StoredDefinition;
}

type DefinitionRow = Omit<StoredDefinition, 'revision'>;

/** What is stored for a definition: itself, then its steps. It throws for one that cannot be run. */
export function definitionRows(
  content: DefinitionContent,
  parsed: TaskDefinition,
): [DefinitionRow, ...DefinitionRow[]] {
  const { name } = content;
  // Compiling refuses a loop, which the grammar allows.
  if (parsed.composed) compileFlow(parsed);
  checkSavedProperties(content.properties);
  const apps = parsed.apps.filter((app) => !isTerminal(app));
  const parent = {
    ...content,
    appName: parsed.composed ? null : (parsed.apps[0]?.name ?? null),
    parentName: null,
  };
  const steps = childDefinitions(name, parsed).map((step, index) => ({
    name: step.name,
    dsl: step.dsl,
    description: '',
    properties: {},
    appName: apps[index]?.name ?? null,
    parentName: name,
  }));
  return [parent, ...steps];
}

/** A mistake in a saved property is found now, and not by tonight's launch. */
export function checkSavedProperties(properties: Record<string, string>): void {
  checkPropertyKeys(properties);
  for (const [key, value] of Object.entries(properties)) {
    const [prefix, , ...rest] = key.split('.');
    if (prefix === 'deployer') policyOf({ [rest.join('.')]: { value, source: 'saved' } });
  }
}

async function checkNames(tx: Queryable, names: string[]): Promise<void> {
  const long = names.find((name) => [...name].length > LONGEST_NAME);
  if (long) {
    throw new MillraceError('INVALID_TASK_NAME', {
      kind: 'invalid',
      message: `The task name "${long.slice(0, 40)}…" has ${[...long].length} characters, and the limit is ${LONGEST_NAME}.`,
      remedy:
        "Shorten it. A step's name is the composed task's name, a hyphen and the step's label.",
    });
  }
  const [taken] = await findDefinitions(tx, names);
  if (taken) {
    throw new MillraceError('DUPLICATE_TASK', {
      kind: 'conflict',
      message: `Cannot register task ${taken.name} because another one has already been registered with the same name`,
      remedy: 'Choose another name, or change that task with "millrace task update".',
    });
  }
}

async function checkRegistered(tx: Queryable, apps: TaskDefinition['apps']): Promise<void> {
  const names = [...new Set(apps.map(({ name }) => name))];
  const versions = await findAppVersions(tx, names);
  const usable = new Set(
    versions.filter((app) => app.type === 'task' && app.defaultVersion).map(({ name }) => name),
  );
  const missing = names.find((name) => !usable.has(name));
  if (missing) throw noSuchApp({ type: 'task', name: missing });
}
