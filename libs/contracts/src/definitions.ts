import type { ExecutionResource, TaskExecutionStatus } from './executions.js';

export interface DefinitionRevision {
  name: string;
  revision: number;
  dslText: string;
  description: string;
  /** Launch properties that apply to every launch. */
  properties: Record<string, string>;
}

export interface DefinitionSummary extends DefinitionRevision {
  composed: boolean;
  composedTaskElement: boolean;
}

export interface DefinitionResource extends DefinitionSummary {
  lastTaskExecution: ExecutionResource | null;
  status: TaskExecutionStatus;
}

export interface RevisionResource extends DefinitionRevision {
  createdBy: string | null;
  createdOn: string;
}

export interface ValidationResource {
  appName: string;
  dsl: string;
  description: string;
  appStatuses: Record<string, 'valid' | 'invalid'>;
  /** Why each invalid app is invalid, under the same keys. */
  problems: Record<string, string>;
}
