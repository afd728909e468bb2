import { quoted } from '../syntax/dsl-error.js';
import { END, FAIL, stepLabel, type TaskApp } from '../task/definition.js';
import { topologicalOrder } from '../traversal.js';
import type { CheckedGraph } from './graph-schema.js';
import { invalidGraph } from './task-graph.js';

/** A graph's node with its links resolved. "Plain" links are those without a transition. */
export interface Vertex {
  id: string;
  /** The node's label or name, for messages. */
  title: string;
  /** A `terminal` is a transition's `$END` or `$FAIL`, which leads nowhere. */
  role: 'app' | 'sync' | 'terminal';
  /** For a `sync`, the label is that of the split which it opens. */
  app: TaskApp;
  /** Along plain links, in the order of the graph's list. */
  next: Vertex[];
  previous: Vertex[];
  transitions: TransitionLink[];
  referrers: TransitionLink[];
  /** Rises along every plain link. */
  rank: number;
  /** The nearest vertex through which all plain ways from this one pass. */
  funnel: Vertex | undefined;
}

export interface TransitionLink {
  from: Vertex;
  to: Vertex;
  condition: string;
}

export interface Network {
  start: Vertex;
  end: Vertex;
  vertices: Vertex[];
}

const terminals = new Map([
  ['END', END],
  [END, END],
  ['FAIL', FAIL],
  [FAIL, FAIL],
]);

/** Resolves a graph's links, and checks that plain links lead every app to END without a loop. */
export function toNetwork(graph: CheckedGraph): Network {
  const vertices = linkedVertices(graph);
  // An app may be called START or END too; its links tell it apart.
  const start = vertices.find((v) => v.app.name === 'START' && isSource(v) && v.next.length > 0);
  const end = vertices.find((v) => v.app.name === 'END' && isSink(v) && v.previous.length > 0);
  if (!start || !end || start.transitions.length > 0) {
    throw invalidGraph(
      'The graph needs a node named START with only plain links from it, ' +
        'and a node named END with a plain link to it and no link from it.',
      'Link START to the first app, and the last app to END.',
    );
  }
  for (const vertex of vertices) if (vertex !== start) settleRole(vertex, end);
  findFunnels(vertices);
  return { start, end, vertices };
}

/** The nearest vertex through which all plain ways from all these vertices pass. */
export function meetingPoint(vertices: Vertex[]): Vertex | undefined {
  let meeting = vertices[0];
  const passed = new Set<Vertex>();
  for (let walker of vertices as (Vertex | undefined)[]) {
    while (walker && meeting && walker !== meeting && !passed.has(walker)) {
      const behind = walker.rank < meeting.rank ? walker : meeting;
      passed.add(behind);
      if (behind === walker) walker = walker.funnel;
      else meeting = meeting.funnel;
    }
  }
  return meeting;
}

export function describe({ id, title }: Vertex): string {
  return `${quoted(title)} (id ${quoted(id)})`;
}

function linkedVertices({ nodes, links }: CheckedGraph): Vertex[] {
  const byId = new Map<string, Vertex>();
  for (const node of nodes) {
    if (byId.has(node.id)) {
      throw invalidGraph(`Two nodes have the id ${quoted(node.id)}.`, 'Give each its own id.');
    }
    byId.set(node.id, unlinkedVertex(node));
  }
  const find = (id: string): Vertex => {
    const vertex = byId.get(id);
    if (vertex) return vertex;
    const message = `A link names the id ${quoted(id)}, which no node has.`;
    throw invalidGraph(message, 'Add the node or remove the link.');
  };
  for (const link of links) {
    const [from, to, condition] = [find(link.from), find(link.to), link.properties?.transitionName];
    if (condition == null) {
      linkPlainly(from, to);
    } else {
      const transition = { from, to, condition };
      from.transitions.push(transition);
      to.referrers.push(transition);
    }
  }
  const vertices = [...byId.values()];
  for (const vertex of vertices) vertex.next = [...new Set(vertex.next)];
  return vertices;
}

function unlinkedVertex({ id, name, properties, metadata }: CheckedGraph['nodes'][number]): Vertex {
  const isSync = name === 'SYNC' && !metadata?.label && !properties?.size;
  const label = (isSync ? metadata?.splitLabel : metadata?.label) ?? null;
  const app = { label, name, args: Object.fromEntries(properties ?? []) };
  const links = { next: [], previous: [], transitions: [], referrers: [] };
  const role = isSync ? 'sync' : 'app';
  return { id, title: stepLabel(app), role, app, ...links, rank: 0, funnel: undefined };
}

function linkPlainly(from: Vertex, to: Vertex): void {
  from.next.push(to);
  to.previous.push(from);
}

function isSource({ previous, referrers }: Vertex): boolean {
  return previous.length + referrers.length === 0;
}

function isSink({ next, transitions }: Vertex): boolean {
  return next.length + transitions.length === 0;
}

function settleRole(vertex: Vertex, end: Vertex): void {
  const terminal = terminals.get(vertex.app.name);
  if (vertex.transitions.length > 0) {
    vertex.role = 'app';
    // When none of its transitions matches, the flow ends.
    if (vertex.next.length === 0) linkPlainly(vertex, end);
  } else if (terminal && isSink(vertex) && (vertex === end || vertex.previous.length === 0)) {
    vertex.role = 'terminal';
    vertex.app.name = terminal;
  } else if (isSink(vertex)) {
    const message = `Node ${describe(vertex)} leads nowhere.`;
    throw invalidGraph(message, 'Link it to END or to the node that follows it.');
  }
}

function findFunnels(vertices: Vertex[]): void {
  const sorted = topologicalOrder(vertices, ({ next }) => next);
  if ('cycle' in sorted) {
    const message = `The graph has a cycle through ${sorted.cycle.slice(0, 5).map(describe).join(', ')}.`;
    throw invalidGraph(message, 'Remove the link that leads back.');
  }
  // Nested splits never need this many, and with more the search below would not stay quick.
  if (vertices.reduce((sum, { next }) => sum + next.length, 0) > 2 * vertices.length) {
    throw crossingBranches('The graph has more links than any nesting of splits can have.');
  }
  sorted.order.forEach((vertex, rank) => (vertex.rank = rank));
  for (const vertex of sorted.order.reverse()) vertex.funnel = meetingPoint(vertex.next);
}

export function crossingBranches(message: string): Error {
  return invalidGraph(
    message,
    'Let branches stay apart until they meet at one node; a node named SYNC joins two splits.',
  );
}
