//! Naming millrace/batch here, in a comment that bundling keeps, gets this program the batch database.
import { csvLoadStep, defineJob, runJob, scratchDatabaseUrl } from '@millrace/batch';
import { MillraceError } from '@millrace/contracts';

const option = { optional: true, identifying: false } as const;

// An instance is this content of this file, going into this table. How it is read can change
// from one try to the next, so that a failed load resumes with a higher skip limit or the right format.
const job = defineJob({
  name: 'csv-to-postgres',
  parameters: {
    file: 'file',
    target: { type: 'string', optional: true },
    table: 'string',
    'chunk-size': { type: 'integer', default: 1000, identifying: false },
    'skip-limit': { type: 'integer', default: 0, identifying: false },
    'create-table': { type: 'boolean', ...option },
    'ignore-extra-columns': { type: 'boolean', ...option },
    delimiter: { type: 'string', ...option },
    'header-line': { type: 'integer', ...option },
    encoding: { type: 'string', ...option },
    decimal: { type: 'string', ...option },
    'date-format': { type: 'string', ...option },
    'null-value': { type: 'string', ...option },
  },
  steps: (given) => [
    csvLoadStep({
      name: 'load',
      file: given.file,
      url: given.target ?? scratchDatabaseUrl() ?? noTarget(),
      table: given.table,
      chunkSize: given['chunk-size'],
      skip: { limit: given['skip-limit'] },
      createTable: given['create-table'],
      ignoreExtraColumns: given['ignore-extra-columns'],
      delimiter: given.delimiter,
      headerLine: given['header-line'],
      encoding: given.encoding,
      decimal: given.decimal as '.' | ',' | undefined,
      dateFormat: given['date-format'],
      nullValue: given['null-value'],
    }),
  ],
});

function noTarget(): never {
  throw new MillraceError('NO_TARGET', {
    kind: 'invalid',
    message: "There is no scratch database, because Millrace's private PostgreSQL is not in use.",
    remedy: 'Name a database with --target postgres://user:password@host/database.',
  });
}

await runJob(job);
