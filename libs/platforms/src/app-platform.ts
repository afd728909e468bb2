import type { AppInputs, ContainerSpec } from './platform.js';

/** One instance of a stream's app. It holds secret values, so it is never stored or logged. */
export interface AppSpec
  extends AppInputs, Pick<ContainerSpec, 'uri' | 'artifact' | 'deployerProperties' | 'secrets'> {
  /** An instance never changes: a new release or a forced restart has a new id. */
  instanceId: number;
  stream: string;
  label: string;
  index: number;
  /** It owns partitions, so two copies must never run at once. */
  exclusive: boolean;
  stopGraceMs: number;
}

export type AppName = Pick<AppSpec, 'stream' | 'label'>;

/** Hears what becomes of an instance. Saying the same thing twice is harmless. */
export interface AppObserver {
  /** The `position` that was last stored with output, or 0. */
  readonly position: number;
  /** Whole lines, which the runner masks. `position` is the adapter's own mark for going on. */
  output(text: string, position: number): void;
  up(attributes: Record<string, string>): void;
  /** It does not run, and the platform is trying again by itself. */
  down(reason: string, restarts: number): void;
}

/** Where streams' apps run, other than as the runner's own processes. */
export interface AppPlatform {
  /**
   * Deploys an instance unless it is deployed already, and reports on it until the signal fires,
   * which leaves it running. After a rejection, which is shown as its failure, it is called again.
   */
  run(spec: AppSpec, observer: AppObserver, until: AbortSignal): Promise<void>;
  /** Resolves once the instance has stopped and nothing of it is left, also if there was none. */
  remove(instanceId: number): Promise<void>;
  /** Removes what an app's instances shared, once no instance is to follow them. */
  withdraw?(app: AppName): Promise<void>;
  /** Lets go of the platform. Apps keep running. */
  close(): Promise<void>;
}
