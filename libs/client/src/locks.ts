import type { Connection } from './connection.js';

export class LocksApi {
  constructor(readonly connection: Connection) {}
}
