import type { Connection } from './connection.js';

export class EventsApi {
  constructor(readonly connection: Connection) {}
}
