export type { InstallPolicy } from './install.js';
export {
  hasPrivatePostgres,
  privatePostgresUrl,
  programsFor,
  startPrivatePostgres,
  stopPrivatePostgres,
  type PrivatePostgresOptions,
} from './private-postgres.js';
