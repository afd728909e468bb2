import type { Connection } from './connection.js';

export class StreamsApi {
  constructor(readonly connection: Connection) {}
}
