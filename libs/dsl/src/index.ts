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
export { graphToText } from './graph/graph-to-text.js';
export type { GraphLink, GraphNode, TaskGraph } from './graph/task-graph.js';
export { toGraph } from './graph/to-graph.js';
export { type CompiledFlow, compileFlow } from './flow/compile-flow.js';
export { type StepEnd, stepExitStatus } from './flow/exit-status.js';
export {
  failuresSoFar,
  type FlowFailure,
  type FlowResult,
  type Outcomes,
  route,
  type RouteOptions,
  type Routing,
  type StepOutcome,
} from './flow/route.js';
export { stepsFrom } from './flow/steps-from.js';
export {
  appLabel,
  type NamedDestination,
  type StreamApp,
  type StreamDefinition,
  streamLimits,
} from './stream/definition.js';
export { parseStream } from './stream/parse-stream.js';
export { printStream } from './stream/print-stream.js';
