// Nothing here recurses: a chain may be longer than the call stack is deep.

type Successors<T> = (node: T) => Iterable<T>;

/** The given nodes and all that they lead to. */
export function reachable<T>(starts: Iterable<T>, successors: Successors<T>): Set<T> {
  const found = new Set(starts);
  for (const node of found) for (const next of successors(node)) found.add(next);
  return found;
}

/** Orders nodes so that each comes before its successors, or finds a cycle that prevents it. */
export function topologicalOrder<T>(
  nodes: Iterable<T>,
  successors: Successors<T>,
): { order: T[] } | { cycle: T[] } {
  const finished = new Set<T>();
  const onPath = new Set<T>();
  const path: { node: T; remaining: Iterator<T> }[] = [];
  const enter = (node: T): void => {
    if (finished.has(node)) return;
    onPath.add(node);
    path.push({ node, remaining: successors(node)[Symbol.iterator]() });
  };
  for (const root of nodes) {
    enter(root);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const next = top.remaining.next();
      if (next.done) {
        path.pop();
        onPath.delete(top.node);
        finished.add(top.node);
      } else if (onPath.has(next.value)) {
        const visited = [...onPath];
        return { cycle: visited.slice(visited.indexOf(next.value)) };
      } else {
        enter(next.value);
      }
    }
  }
  return { order: [...finished].reverse() };
}

export function appendTo<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}
