import { labelled } from './series.js';

export const TYPE_EXECUTIONS = 'millrace_type_executions_total';
export const TYPE_RUN_SECONDS = 'millrace_type_run_seconds_total';

/** Any launch can name a new type, and a series is kept for ever. */
const MOST_TYPES = 200;
const FURTHER_TYPES = '(other)';

export interface TypedEnd {
  type: string;
  state: string;
  seconds: number;
}

/** Chooses the series in which an execution's end is counted by its type. */
export class TypeTotals {
  /** Each type has one such series. */
  private readonly known: Set<string>;

  constructor(storedSeries: Iterable<string>) {
    this.known = new Set([...storedSeries].filter((series) => series.startsWith(TYPE_RUN_SECONDS)));
  }

  incrementsFor({ type: given, state, seconds }: TypedEnd): [series: string, amount: number][] {
    const own = labelled(TYPE_RUN_SECONDS, { type: given });
    if (this.known.size < MOST_TYPES) this.known.add(own);
    const type = this.known.has(own) ? given : FURTHER_TYPES;
    return [
      [labelled(TYPE_EXECUTIONS, { type, state }), 1],
      [labelled(TYPE_RUN_SECONDS, { type }), seconds],
    ];
  }
}
