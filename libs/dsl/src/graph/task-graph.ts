import { MillraceError } from '@millrace/contracts';

/** The shape that SCDF's `/tools` endpoints exchange. */
export interface TaskGraph {
  nodes: GraphNode[];
  links: GraphLink[];
}

export interface GraphNode {
  id: string;
  /** An app's name, `START`, `END` or `SYNC`. */
  name: string;
  properties?: Record<string, string>;
  /** `splitLabel` marks the `SYNC` node at which a reference enters a split. */
  metadata?: { label?: string; splitLabel?: string };
}

export interface GraphLink {
  from: string;
  to: string;
  properties?: { transitionName: string };
}

export function invalidGraph(message: string, remedy: string): MillraceError {
  return new MillraceError('INVALID_TASK_GRAPH', { kind: 'invalid', message, remedy });
}
