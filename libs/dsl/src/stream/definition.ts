/** A parsed stream definition. It is plain data, and survives JSON. */
export interface StreamDefinition {
  name: string;
  /** What stands before `=`. It is checked, and otherwise ignored. */
  inlineName: string | null;
  source: NamedDestination | null;
  sink: NamedDestination | null;
  apps: StreamApp[];
}

export interface NamedDestination {
  name: string;
  args: Record<string, string>;
}

export interface WrittenApp {
  label: string | null;
  name: string;
  args: Record<string, string>;
}

export interface StreamApp extends WrittenApp {
  /** An `app` is unbound: nothing is wired to it. */
  type: 'source' | 'processor' | 'sink' | 'app';
  /** The destination that it reads, and the group in which it does. */
  input: string | null;
  group: string | null;
  /** The destination that it writes. */
  output: string | null;
}

export const streamLimits = {
  /** In UTF-16 units. */
  textLength: 1_000_000,
  apps: 100,
} as const;

/** The name by which a stream knows one of its apps. */
export function appLabel(app: WrittenApp): string {
  return app.label ?? app.name;
}

/** Joins each app to the next by a destination that is named after the writer. */
export function wire(
  { name, source, sink }: Pick<StreamDefinition, 'name' | 'source' | 'sink'>,
  apps: WrittenApp[],
  unbound: boolean,
): StreamApp[] {
  if (unbound) {
    return apps.map((app) => ({ ...app, type: 'app', input: null, group: null, output: null }));
  }
  const sourceGroup = Object.entries(source?.args ?? {}).findLast(([key]) => /^group$/i.test(key));
  return apps.map((app, index) => {
    const previous = apps[index - 1];
    const input = previous ? `${name}.${appLabel(previous)}` : (source?.name ?? null);
    const output = index < apps.length - 1 ? `${name}.${appLabel(app)}` : (sink?.name ?? null);
    const group = input && (previous ? name : (sourceGroup?.[1] ?? name));
    const type = input === null ? 'source' : output === null ? 'sink' : 'processor';
    return { ...app, type, input, group, output };
  });
}
