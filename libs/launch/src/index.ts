export * from './advance.js';
export { type Caller, checkLaunchOnly } from './caller.js';
export { checkKeepsCommand } from './container-checks.js';
export * from './define-task.js';
export * from './errors.js';
export * from './launches.js';
export * from './lease-watch.js';
export * from './new-execution.js';
export * from './placeholders.js';
export { routedArgument } from './plan-process.js';
export * from './planner.js';
export { policyOf } from './policy.js';
export { addressedTo, checkPropertyKeys, merge, relaxed, relaxedValue } from './properties.js';
export * from './stop.js';
export * from './runtime.js';
export * from './admission/index.js';
export {
  brokerUrlFrom,
  checkUnchanged,
  containerUsesDatabase,
  databaseUrlFrom,
  deploymentOf,
} from './platform-checks.js';
