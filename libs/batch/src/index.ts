/**
 * Restartable batch jobs.
 *
 * ```ts
 * import { chunkStep, csvReader, defineJob, postgresWriter, runJob } from 'millrace/batch';
 *
 * const job = defineJob({
 *   name: 'import-orders',
 *   parameters: { file: 'file', target: 'string' },
 *   steps: ({ file, target }) => [
 *     chunkStep({
 *       name: 'load',
 *       reader: csvReader({ file, columns: { id: 'integer', total: 'number', placed: 'date' } }),
 *       process: (order) => (order.total > 0 ? order : null),
 *       writer: postgresWriter({ url: target, table: 'orders' }),
 *     }),
 *   ],
 * });
 * await runJob(job);
 * ```
 */
export type {
  BatchEvent,
  BatchStatus,
  ExecutionContext,
  SkippedItem,
  StepCounts,
  StepExecution,
} from '@millrace/batch-store';
export { ItemError } from './errors.js';
export type { ColumnType, Row, ValueFormats } from './files/columns.js';
export { type CsvOptions, csvReader } from './files/csv-reader.js';
export { type FileOptions, filesIn } from './files/file-reader.js';
export { csvWriter, type CsvWriterOptions, jsonLinesWriter } from './files/file-writers.js';
export { fixedWidthReader, jsonLinesReader } from './files/line-readers.js';
export { type HarnessResult, type JobHarness, jobHarness } from './harness.js';
export {
  defineJob,
  type Job,
  type JobListener,
  type JobResult,
  type JobScope,
} from './jobs/job.js';
export type { ParameterSpecs, ParameterType, ParameterValues } from './jobs/parameters.js';
export { scratchDatabaseUrl } from './launch/database-urls.js';
export { runJob } from './launch/run-job.js';
export type { Partitioner, PartitionedStepOptions } from './partitions/partition.js';
export { partitionedStep } from './partitions/partitioned-step.js';
export { filePartitioner, keyRangePartitioner } from './partitions/partitioners.js';
export { type CsvLoadOptions, csvLoadStep } from './postgres/csv-load-step.js';
export {
  type KeyRange,
  postgresReader,
  type PostgresReaderOptions,
} from './postgres/postgres-reader.js';
export { postgresWriter, type PostgresWriterOptions } from './postgres/postgres-writer.js';
export type * from './steps/chunk-options.js';
export { chunkStep } from './steps/chunk-step.js';
export type * from './steps/items.js';
export { iterableReader } from './steps/iterable-reader.js';
export type { Step, StepListener, StepOptions, StepScope } from './steps/step.js';
export { CONTINUE, taskletStep, type TaskletStepOptions } from './steps/tasklet-step.js';
