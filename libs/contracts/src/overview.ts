import type { ExecutionResource, ExecutionState } from './executions.js';

/** A task that failed, or was lost, within a period. Steps are counted through their composed run. */
export interface FailedTask {
  failures: number;
  lastFailure: ExecutionResource;
  /** The line near the end of its output, or of its failed step's, that most likely says why. */
  lastOutput: string | null;
  /** The task's newest execution, if that is not the failure. */
  laterRun: { executionId: number; state: ExecutionState } | null;
}

export interface ServiceProcessResource {
  service: string;
  host: string;
  pid: number;
  version: string;
  startedAt: string;
  seenAt: string;
  /** False once it has missed three heartbeats. */
  alive: boolean;
}

export interface OverviewResource {
  running: number;
  queued: number;
  /** Within the period, without steps. */
  failed: number;
  /** The 50 that failed most recently. */
  failedTasks: FailedTask[];
  services: ServiceProcessResource[];
  brokerConnected: boolean;
}

/** The executions that started in one slice of time, by their present state. */
export interface RunCounts {
  from: string;
  counts: Partial<Record<ExecutionState, number>>;
}

export interface SecurityInfo {
  authenticationEnabled: boolean;
  /** Whether people can log in at `/security/oidc/login`. */
  identityProvider: boolean;
  authenticated: boolean;
  username: string | null;
  /** Such as `ROLE_VIEW`. */
  roles: string[];
}
