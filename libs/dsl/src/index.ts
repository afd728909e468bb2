export { DslError, type DslProblem } from './syntax/dsl-error.js';
export {
  type AppElement,
  isTerminal,
  type Sequence,
  type SequenceElement,
  type SplitElement,
  stepLabel,
  type TaskApp,
  type TaskDefinition,
  taskLimits,
  type Transition,
} from './task/definition.js';
export { parseTask } from './task/parse-task.js';
export { type ChildDefinition, childDefinitions, printTask } from './task/print-task.js';
