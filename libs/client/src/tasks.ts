import type {
  DefinitionChange,
  DefinitionFilter,
  DefinitionResource,
  ErrorResource,
  LaunchReceipt,
  LaunchRequest,
  PlatformLoad,
  PlatformResource,
  RevisionResource,
  ValidationResource,
} from '@millrace/contracts';
import { type Connection, path } from './connection.js';

function definitionPath(name: string): string {
  return path`/tasks/definitions/${name}`;
}

export class TasksApi {
  constructor(private readonly connection: Connection) {}

  list(filter: DefinitionFilter = {}): Promise<DefinitionResource[]> {
    return this.connection.all('/tasks/definitions', filter);
  }

  async get(name: string): Promise<DefinitionResource> {
    return this.connection.json('GET', definitionPath(name));
  }

  create(definition: DefinitionChange & { definition: string }): Promise<DefinitionResource> {
    return this.connection.json('POST', '/tasks/definitions', { body: definition });
  }

  /** Makes a new revision. What is left out stays; `properties` replaces all the saved ones. */
  async update({ name, ...change }: DefinitionChange): Promise<DefinitionResource> {
    return this.connection.json('PUT', definitionPath(name), { body: change });
  }

  /** The newest revision comes first. */
  async history(name: string): Promise<RevisionResource[]> {
    return this.connection.json('GET', `${definitionPath(name)}/history`);
  }

  validate(name: string): Promise<ValidationResource> {
    return this.connection.json('GET', path`/tasks/validation/${name}`);
  }

  /** `cleanup` also removes the task's finished executions. */
  async destroy(name: string, options: { cleanup?: boolean } = {}): Promise<void> {
    return this.connection.json('DELETE', definitionPath(name), { query: options });
  }

  destroyAll(): Promise<void> {
    return this.connection.json('DELETE', '/tasks/definitions');
  }

  launch(request: LaunchRequest): Promise<LaunchReceipt> {
    return this.connection.json('POST', '/tasks/executions/launch', { body: request });
  }

  /** Each is accepted or refused by itself, and answered in its place. */
  launchAll(requests: LaunchRequest[]): Promise<(LaunchReceipt | { error: ErrorResource })[]> {
    return this.connection.json('POST', '/tasks/executions/launch', { body: requests });
  }

  platforms(): Promise<PlatformResource[]> {
    return this.connection.all('/tasks/platforms');
  }

  /** How many executions run and wait on each platform. */
  load(): Promise<PlatformLoad[]> {
    return this.connection.json('GET', '/tasks/executions/current');
  }
}
