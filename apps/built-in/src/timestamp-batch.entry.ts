//! Naming millrace/batch here, in a comment that bundling keeps, gets this program the batch database.
import { defineJob, runJob, taskletStep } from '@millrace/batch';
import { currentTask } from '@millrace/task';
import { timestamp } from './timestamp-format.js';

const { properties } = currentTask();

// Two jobs, named as in Spring's app of this name, whose users know them from their history.
for (const number of [1, 2]) {
  const print = taskletStep({
    name: `job${number}step1`,
    run: () => console.log(`Job${number} was run with date ${timestamp(properties)}`),
  });
  const result = await runJob(
    defineJob({ name: `job${number}`, repeatable: true, steps: [print] }),
  );
  if (result?.status !== 'COMPLETED') break;
}
