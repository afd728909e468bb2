import type { Connection } from './connection.js';

export class SchedulesApi {
  constructor(readonly connection: Connection) {}
}
