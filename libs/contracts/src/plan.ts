import type { BootVersion } from './apps.js';
import type { PropertySource } from './executions.js';
import type { LockType, Span } from './locks.js';

export type SourcedProperties = Record<string, { value: string; source: PropertySource }>;

export interface DeclaredLock extends Span {
  dataSource: string;
  type: LockType;
}

/** What a graph can have as well as a process. */
export interface DataPolicy {
  priority: number;
  /** A label for people and metrics. */
  type?: string;
  groupId?: string;
  lock?: DeclaredLock;
  context?: Record<string, string>;
}

/** Its texts are as they were written, with placeholders and secret references. */
export type ReadyCheck =
  | { kind: 'task' }
  | { kind: 'file'; path: string }
  | { kind: 'command'; command: string }
  | { kind: 'sql'; query: string; databaseUrl: string };

export interface Policy extends DataPolicy {
  timeoutMs: number | null;
  /** Attempts after the first. */
  retries: number;
  /** The wait before the first retry. It doubles for each one after that. */
  retryBackoffMs: number;
  stopGraceMs: number;
  /** Slots, when more than one. */
  capacity?: number;
  availabilityGroup?: string;
  launcherLabels?: string[];
  readyCheck?: ReadyCheck;
  canRestore?: boolean;
}

interface CommonPlan {
  /** The definition's revision. */
  revision: number;
  args: string[];
  /** The launch's own properties, with any that it carried over, as they were written. */
  launchProperties: Record<string, string>;
  /** Values for `${name}` in properties. They are data, so no secret reference in them is resolved. */
  placeholders?: Record<string, string>;
  /** Variables that Millrace itself adds, such as a schedule's logical time. */
  env?: Record<string, string>;
}

export interface ProcessPlan extends CommonPlan {
  kind: 'process';
  app: { name: string; version: string; uri: string; bootVersion: BootVersion | null };
  appProperties: SourcedProperties;
  deployerProperties: SourcedProperties;
  policy: Policy;
}

export interface GraphPlan extends CommonPlan {
  kind: 'graph';
  dsl: string;
  savedProperties: Record<string, string>;
  /** Whether the caller may define tasks, and so set any deployer property through a runner option. */
  mayDefine: boolean;
  policy?: DataPolicy;
}

/**
 * Everything that was decided when a launch was accepted. It is stored with the execution, so later
 * changes to the definition or the app do not reach it. It holds secret references, never values.
 */
export type Plan = ProcessPlan | GraphPlan;
