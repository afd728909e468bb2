import { EntitySchema } from 'typeorm';

export interface DefinitionContent {
  name: string;
  dsl: string;
  description: string;
  /** Launch properties that apply to every launch. */
  properties: Record<string, string>;
}

export interface StoredDefinition extends DefinitionContent {
  revision: number;
  /** Null for a composed task. */
  appName: string | null;
  /** The composed task that this definition is a step of. */
  parentName: string | null;
}

export interface StoredRevision extends DefinitionContent {
  revision: number;
  createdBy: string | null;
  createdAt: Date;
}

const content = {
  name: { type: 'text', primary: true },
  dsl: { type: 'text' },
  description: { type: 'text' },
  properties: { type: 'json' },
} as const;

export const DefinitionEntity = new EntitySchema<StoredDefinition>({
  name: 'task_definition',
  columns: {
    ...content,
    revision: { type: 'integer' },
    appName: { name: 'app_name', type: 'text', nullable: true },
    parentName: { name: 'parent_name', type: 'text', nullable: true },
  },
});

export const RevisionEntity = new EntitySchema<StoredRevision>({
  name: 'task_revision',
  columns: {
    ...content,
    revision: { type: 'integer', primary: true },
    createdBy: { name: 'created_by', type: 'text', nullable: true },
    createdAt: { name: 'created_at', type: 'timestamptz', createDate: true },
  },
});
