import { isTerminal, taskLimits } from '../task/definition.js';
import { appendTo } from '../traversal.js';
import {
  crossingBranches,
  describe,
  meetingPoint,
  type Network,
  type TransitionLink,
  type Vertex,
} from './network.js';
import { invalidGraph } from './task-graph.js';

/** A sequence or a branch, as the plain links give it. */
export interface Strand {
  /** An app, a `SYNC` node, or the branches of a split. */
  items: (Vertex | Strand[])[];
  /** The vertex that comes after the last item. */
  follower: Vertex;
}

/** Finds the sequences and splits that a network's links stand for. */
export class Outline {
  /** The main sequence, then the secondary ones. */
  readonly strands: Strand[] = [];
  /** The transitions whose target is written in place, not referred to. */
  readonly inline = new Set<TransitionLink>();
  /** For an app whose transitions lead aside, the index in its strand at which they come back. */
  readonly rejoins = new Map<Vertex, number>();
  private readonly places = new Map<Vertex, { strand: Strand; index: number }>();

  constructor(private readonly network: Network) {
    this.strands.push(this.strand(network.start.next, network.end, 0));
    const asides: Strand[] = [];
    // The loop also visits the vertices that it places.
    for (const vertex of this.places.keys()) {
      for (const { to } of vertex.transitions) {
        for (let next = to; next.role !== 'terminal' && !this.places.has(next);) {
          const aside = this.aside(next);
          asides.push(aside);
          next = aside.follower;
        }
      }
    }
    for (const aside of asides) this.attach(aside);
    this.checkNothingIsLeft();
  }

  /** Follows plain links up to `stop`, or without one up to a vertex of another sequence. */
  private strand(from: Vertex[], stop: Vertex | undefined, depth: number): Strand {
    if (depth > taskLimits.depth) {
      const message = `Splits may be nested at most ${taskLimits.depth} deep.`;
      throw invalidGraph(message, 'Divide the work among several task definitions.');
    }
    const strand: Strand = { items: [], follower: this.network.end };
    for (let heads = from; ;) {
      const vertex = meetingPoint(heads) ?? this.network.end;
      if (heads.length > 1) strand.items.push(this.branches(heads, vertex, depth));
      const taken = vertex === this.network.end || this.places.has(vertex);
      // A sequence's own link into a vertex is listed before those that come back from aside.
      const foreign = vertex.previous.slice(0, 1).some((first) => !this.places.has(first));
      if (stop ? vertex === stop : taken || foreign) {
        strand.follower = vertex;
        return strand;
      }
      if (taken) throw crossingBranches(`Branches overlap at node ${describe(vertex)}.`);
      this.places.set(vertex, { strand, index: strand.items.length });
      strand.items.push(vertex);
      heads = vertex.next;
    }
  }

  private branches(heads: Vertex[], meeting: Vertex, depth: number): Strand[] {
    // Heads that come together before the others do are a split at the start of one branch.
    const groups = new Map<Vertex, Vertex[]>();
    const groupOf = new Map<Vertex, Vertex>();
    for (const head of heads) {
      let vertex: Vertex | undefined = head;
      const way: Vertex[] = [];
      for (; vertex && vertex !== meeting && !groupOf.has(vertex); vertex = vertex.funnel) {
        way.push(vertex);
      }
      const group = (vertex && groupOf.get(vertex)) ?? head;
      for (const passed of way) groupOf.set(passed, group);
      appendTo(groups, group, head);
    }
    const nestedFirst = [...groups.values()].sort(
      (a, b) => Number(b.length > 1) - Number(a.length > 1),
    );
    return nestedFirst.map((group) => this.strand(group, meeting, depth + 1));
  }

  /** Places the sequence that holds a vertex to which only transitions lead. */
  private aside(target: Vertex): Strand {
    let head = target;
    while (head.previous[0]) head = head.previous[0];
    return this.strand([head], undefined, 0);
  }

  /** Ties a sequence to a transition whose flow ends where the sequence does. */
  private attach(aside: Strand): void {
    const vertices = new Set(verticesOf(aside));
    const owner = [...vertices]
      .flatMap(({ referrers }) => referrers)
      .find(({ from }) => !vertices.has(from) && this.tryToRejoin(from, aside.follower));
    if (!owner) {
      throw invalidGraph(
        `A transition's path comes back at node ${describe(aside.follower)}, ` +
          'which is neither later in the same branch nor the end of that branch.',
        'Link the last node of that path to a later node of the branch that it left.',
      );
    }
    const { to } = owner;
    const isOneApp = aside.items.length === 1 && to === aside.items[0] && to.role === 'app';
    if (isOneApp && to.transitions.length === 0 && !isTerminal(to.app)) this.inline.add(owner);
    else this.strands.push(aside);
  }

  private tryToRejoin(from: Vertex, follower: Vertex): boolean {
    const [origin, place] = [this.places.get(from), this.places.get(follower)];
    if (!origin) return false;
    const { strand } = origin;
    const inStrand = place?.strand === strand ? place.index : -1;
    const index = follower === strand.follower ? strand.items.length : inStrand;
    if (index <= origin.index || (this.rejoins.get(from) ?? index) !== index) return false;
    this.rejoins.set(from, index);
    return true;
  }

  private checkNothingIsLeft(): void {
    const { vertices, start, end } = this.network;
    const left = vertices.find(
      (vertex) =>
        !this.places.has(vertex) &&
        vertex !== start &&
        vertex !== end &&
        vertex.role !== 'terminal',
    );
    if (!left) return;
    const message = `No path from START leads to node ${describe(left)}.`;
    throw invalidGraph(message, 'Link it to the rest of the graph, or remove it.');
  }
}

function verticesOf({ items }: Strand): Vertex[] {
  return items.flatMap((item) => (Array.isArray(item) ? item.flatMap(verticesOf) : item));
}
