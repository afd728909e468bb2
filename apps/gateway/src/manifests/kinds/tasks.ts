import { childDefinitions, parseTask, printTask } from '@millrace/dsl';
import { defineTask, noSuchApp } from '@millrace/launch';
import { RegistryClient } from '@millrace/service';
import { Database, listDefinitions, type Queryable } from '@millrace/store';
import { Injectable } from '@nestjs/common';
import type { z } from 'zod';
import type { Principal, Role } from '../../access/rules.js';
import { hideDsl, hideProperties } from '../hiding.js';
import { ALL, briefly, type Future, type Kind } from '../kind.js';
import type { TaskSchema } from '../schema.js';

type Task = z.output<typeof TaskSchema>;

@Injectable()
export class TaskKind implements Kind<Task> {
  readonly name = 'tasks';
  readonly blame = { NO_SUCH_APP_REGISTRATION: 'definition', INVALID_LAUNCH: 'properties' };

  constructor(
    private readonly database: Database,
    private readonly registry: RegistryClient,
  ) {}

  roles(action: string): Role[] {
    return [action === 'delete' ? 'DESTROY' : 'CREATE'];
  }

  async read(): Promise<Task[]> {
    const { items } = await listDefinitions(this.database, ALL);
    return items
      .filter(({ parentName }) => parentName === null)
      .map(({ name, dsl, description, properties }) => ({
        name,
        definition: dsl.trim(),
        description,
        properties,
      }));
  }

  show(task: Task): object {
    const parsed = parseTask(task.name, task.definition);
    return briefly({
      ...task,
      definition: hideDsl(task.definition, (mapValue) => printTask(parsed, mapValue)),
      properties: hideProperties(task.properties),
    });
  }

  async rehearse(tx: Queryable, { definition, ...task }: Task, stored?: Task): Promise<void> {
    const action = stored ? 'UPDATE' : 'CREATE';
    await defineTask(tx, { ...task, dsl: definition }, { action, by: null });
  }

  /** Its apps may be about to be pruned. */
  async check({ name, definition }: Task, { tasks }: Future): Promise<string[]> {
    for (const each of [{ name }, ...childDefinitions(name, parseTask(name, definition))]) {
      const task = tasks.get(each.name);
      if (task?.appName && !task.appVersions.some(({ defaultVersion }) => defaultVersion))
        throw noSuchApp({ type: 'task', name: task.appName });
    }
    return [];
  }

  async save(task: Task, stored: Task | undefined, { name: by }: Principal): Promise<void> {
    await this.registry.ask(stored ? 'update-definition' : 'create-definition', { ...task, by });
  }

  async remove({ name }: Task, { name: by }: Principal): Promise<void> {
    await this.registry.ask('destroy-definitions', { name, by });
  }
}
