import { defineJob, runJob, taskletStep } from 'millrace/batch';

const steps = [taskletStep({ name: 'nothing', run() {} })];
await runJob(defineJob({ name: 'empty', repeatable: true, steps }));
