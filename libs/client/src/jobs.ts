import type { Connection } from './connection.js';

export class JobsApi {
  constructor(readonly connection: Connection) {}
}
