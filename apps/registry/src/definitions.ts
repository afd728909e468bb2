import {
  type AppVersion,
  type DefinitionRevision,
  type DefinitionSummary,
  describeError,
  maskProperties,
  MillraceError,
  type Page,
  type RegistryRequest,
  type RevisionResource,
  type ValidationResource,
} from '@millrace/contracts';
import { childDefinitions, parseTask } from '@millrace/dsl';
import { defineTask, maskedDsl, noSuchApp, noSuchDefinition } from '@millrace/launch';
import { Resources } from '@millrace/service';
import {
  changeCatalog,
  type DefinitionContent,
  findDefinitions,
  type LaunchableDefinition,
  listDefinitions,
  listRevisions,
  type Queryable,
  recordAudit,
  removeDefinitions,
  type StoredDefinition,
} from '@millrace/store';
import { Injectable } from '@nestjs/common';

@Injectable()
export class Definitions {
  constructor(private readonly resources: Resources) {}

  async list(request: RegistryRequest<'list-definitions'>): Promise<Page<DefinitionSummary>> {
    const { items, total } = await listDefinitions(this.resources.database, request);
    return { items: items.map(summary), total };
  }

  async get(name: string): Promise<DefinitionSummary> {
    return summary(await findDefinition(this.resources.database.pool, name));
  }

  create({
    name,
    definition,
    description = '',
    properties = {},
    by,
  }: RegistryRequest<'create-definition'>): Promise<DefinitionSummary> {
    return changeCatalog(this.resources.database, async (tx) =>
      summary(
        await defineTask(
          tx,
          { name, dsl: definition, description, properties },
          { action: 'CREATE', by },
        ),
      ),
    );
  }

  /** Launches in flight are not touched: each has its own copy of what it needs. */
  update({
    name,
    by,
    ...change
  }: RegistryRequest<'update-definition'>): Promise<DefinitionSummary> {
    return changeCatalog(this.resources.database, async (tx) => {
      const current = wholeTask(await findDefinition(tx, name));
      const content = {
        name,
        dsl: change.definition ?? current.dsl,
        description: change.description ?? current.description,
        properties: change.properties ?? current.properties,
      };
      return summary(await defineTask(tx, content, { action: 'UPDATE', by }));
    });
  }

  async history(name: string): Promise<RevisionResource[]> {
    const revisions = await listRevisions(this.resources.database, name);
    if (revisions.length === 0) throw noSuchDefinition(name);
    return revisions.map((each) => ({
      ...shown(each),
      createdBy: each.createdBy,
      createdOn: each.createdAt.toISOString(),
    }));
  }

  async validate(name: string): Promise<ValidationResource> {
    const { pool } = this.resources.database;
    const definition = await findDefinition(pool, name);
    const steps = childDefinitions(name, parseTask(name, definition.dsl));
    const tasks =
      definition.appName === null
        ? await findDefinitions(
            pool,
            steps.map((step) => step.name),
          )
        : [definition];
    const appStatuses: ValidationResource['appStatuses'] = {};
    const problems: ValidationResource['problems'] = {};
    for (const task of tasks) {
      const problem = await this.problemOf(task.appName ?? '', task.appVersions);
      appStatuses[`task:${task.name}`] = problem ? 'invalid' : 'valid';
      if (problem) problems[`task:${task.name}`] = problem;
    }
    return {
      appName: name,
      dsl: maskedDsl(definition),
      description: definition.description,
      appStatuses,
      problems,
    };
  }

  destroy({ name, by }: RegistryRequest<'destroy-definitions'>): Promise<string[]> {
    return changeCatalog(this.resources.database, async (tx) => {
      if (name !== undefined) wholeTask(await findDefinition(tx, name));
      const removed = await removeDefinitions(tx, name);
      await recordAudit(
        tx,
        removed
          .filter(({ parentName }) => parentName === null)
          .map((each) => ({
            operation: 'TASK',
            action: 'DELETE',
            subject: each.name,
            data: maskedDsl(each),
            createdBy: by,
          })),
      );
      return removed.map((each) => each.name);
    });
  }

  private async problemOf(appName: string, versions: AppVersion[]): Promise<string | undefined> {
    const app = versions.find(({ defaultVersion }) => defaultVersion);
    if (!app) return describeError(noSuchApp({ type: 'task', name: appName }));
    return this.resources.artifacts.problemWith(app.uri);
  }
}

async function findDefinition(db: Queryable, name: string): Promise<LaunchableDefinition> {
  const [definition] = await findDefinitions(db, [name]);
  if (!definition) throw noSuchDefinition(name);
  return definition;
}

function wholeTask(definition: StoredDefinition): StoredDefinition {
  if (definition.parentName === null) return definition;
  throw new MillraceError('COMPOSED_TASK_ELEMENT', {
    kind: 'conflict',
    message: `${definition.name} is a step of the composed task ${definition.parentName}.`,
    remedy: `Update or destroy ${definition.parentName} instead.`,
  });
}

function shown(definition: DefinitionContent & { revision: number }): DefinitionRevision {
  const { name, revision, description, properties } = definition;
  return {
    name,
    revision,
    dslText: maskedDsl(definition),
    description,
    properties: maskProperties(properties),
  };
}

function summary(definition: StoredDefinition): DefinitionSummary {
  return {
    ...shown(definition),
    composed: definition.appName === null,
    composedTaskElement: definition.parentName !== null,
  };
}
