import type { ApplyOptions, ApplyReport, Manifest } from '@millrace/contracts';
import type { Connection } from './connection.js';

export class ManifestsApi {
  constructor(private readonly connection: Connection) {}

  /** Makes the server match. Mistakes are not thrown, but listed in the report's `problems`. */
  apply(manifest: Manifest, options: ApplyOptions = {}): Promise<ApplyReport> {
    return this.connection.json('POST', '/manifest', { body: { manifest, ...options } });
  }

  /** Secrets are hidden, and `apply` takes a hidden value to mean the one that the server has. */
  export(): Promise<Manifest> {
    return this.connection.json('GET', '/manifest');
  }
}
