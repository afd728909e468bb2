/** In the order in which they can depend on each other. */
export const MANIFEST_KINDS = ['apps', 'tasks', 'schedules', 'subscriptions', 'streams'] as const;
export type ManifestKind = (typeof MANIFEST_KINDS)[number];

/** Definitions as code. The fields of each kind are those of docs/millrace.schema.json. */
export type Manifest = Partial<Record<ManifestKind, unknown[]>>;

export interface ApplyOptions {
  dryRun?: boolean;
  /** Also deletes what the manifest leaves out, of the kinds that it lists. */
  prune?: boolean;
}

export interface ManifestChange {
  action: 'create' | 'update' | 'delete';
  kind: ManifestKind;
  name: string;
  /** Both have their secrets hidden, so they are equal when only a secret changes. */
  before: object | null;
  after: object | null;
}

export interface ManifestNote {
  /** Where in the manifest, such as `["tasks", 2, "definition"]`. */
  path: (string | number)[];
  message: string;
}

export interface ApplyReport {
  /** What was changed or, in a dry run, would be. */
  changes: ManifestChange[];
  unchanged: number;
  /** One that validation finds prevents every change. A later one leaves those in `changes` made. */
  problems: ManifestNote[];
  warnings: ManifestNote[];
}
