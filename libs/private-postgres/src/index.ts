export type { InstallPolicy } from './install.js';
export {
  privatePostgresUrl,
  startPrivatePostgres,
  stopPrivatePostgres,
  type PrivatePostgresOptions,
} from './private-postgres.js';
