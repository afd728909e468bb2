import {
  type ApplyOptions,
  type ApplyReport,
  type Manifest,
  type ManifestNote,
  MillraceError,
} from '@millrace/contracts';
import { Database } from '@millrace/store';
import { Inject, Injectable } from '@nestjs/common';
import type { z } from 'zod';
import type { Principal } from '../access/rules.js';
import { changeOf, compare, type Entry, noteOn, Problems } from './comparison.js';
import type { Future, Kind } from './kind.js';
import { rehearse } from './rehearsal.js';
import { ManifestSchema } from './schema.js';

/** Injects every kind, in the order in which they can depend on each other. */
export const KINDS = Symbol('kinds');

/** Definitions as code. Each change goes through the same service as a single request for it would. */
@Injectable()
export class Manifests {
  constructor(
    private readonly database: Database,
    @Inject(KINDS) private readonly kinds: Kind[],
  ) {}

  async export(): Promise<Manifest> {
    const manifest: Manifest = {};
    for (const kind of this.kinds)
      manifest[kind.name] = (await kind.read()).map((item) => kind.show(item));
    return manifest;
  }

  async apply(sent: unknown, options: ApplyOptions, who: Principal): Promise<ApplyReport> {
    const parsed = ManifestSchema.safeParse(sent, {
      error: ({ input }) => (input === undefined ? 'it is required' : undefined),
    });
    if (!parsed.success) return refusal(parsed.error.issues.flatMap(notesOf));

    const problems = new Problems();
    const entries: Entry[] = [];
    for (const kind of this.kinds) {
      const listed = parsed.data[kind.name];
      const prune = options.prune === true && listed !== undefined;
      entries.push(...(await compare(kind, listed ?? [], prune, problems)));
    }
    const future = await rehearse(this.database, entries, problems);
    const warnings = await this.check(entries, future, problems, who);
    if (problems.notes.length > 0) return refusal(problems.notes);

    const listed = entries.filter(({ index }) => index !== undefined);
    const unchanged = listed.filter(({ action }) => action === 'none').length;
    const report: ApplyReport = { changes: [], unchanged, problems: problems.notes, warnings };
    // Deletions come last, so that what moves to another task or app is never without one.
    for (const entry of [
      ...listed.filter(({ action }) => action !== 'none'),
      ...entries.filter(({ action }) => action === 'delete').reverse(),
    ]) {
      if (!options.dryRun && !(await problems.attempt(entry, () => carryOut(entry, who)))) break;
      report.changes.push(...changeOf(entry));
    }
    return report;
  }

  private async check(
    entries: Entry[],
    future: Future,
    problems: Problems,
    who: Principal,
  ): Promise<ManifestNote[]> {
    const warnings: ManifestNote[] = [];
    const deletes = entries.some(({ action }) => action === 'delete');
    const present = deletes ? await rehearse(this.database, [], problems) : undefined;
    for (const entry of entries) {
      const { kind, item, index, action } = entry;
      const checkIn = async (world: Future): Promise<string[]> =>
        (await kind.check?.(item, world, who)) ?? [];
      await problems.attempt(entry, async () => {
        if (action !== 'none') checkRoles(entry, action, who);
        if (index !== undefined)
          warnings.push(...(await checkIn(future)).map((message) => noteOn(entry, message)));
        else if (present && action === 'none') await checkSurvives(checkIn, present, future);
      });
    }
    return warnings;
  }
}

/** What the manifest does not list may need what it prunes. One that is broken already is no obstacle. */
async function checkSurvives(
  checkIn: (world: Future) => Promise<unknown>,
  present: Future,
  future: Future,
): Promise<void> {
  const works = (world: Future): Promise<boolean> =>
    checkIn(world).then(
      () => true,
      () => false,
    );
  if ((await works(future)) || !(await works(present))) return;
  throw new MillraceError('STILL_IN_USE', {
    kind: 'conflict',
    message: 'It is on the server, and needs an app or a task that would be pruned.',
    remedy: 'List what it needs, or delete it first.',
  });
}

function checkRoles(
  { kind, item }: Entry,
  action: Exclude<Entry['action'], 'none'>,
  who: Principal,
): void {
  const lacking = kind.roles(action, item).find((role) => !who.roles.includes(role));
  if (!lacking) return;
  throw new MillraceError('FORBIDDEN', {
    kind: 'forbidden',
    message: `To ${action} it takes the role ${lacking}.`,
  });
}

function carryOut({ kind, item, stored, action }: Entry, who: Principal): Promise<void> {
  return action === 'delete' ? kind.remove(item, who) : kind.save(item, stored, who);
}

function refusal(problems: ManifestNote[]): ApplyReport {
  return { changes: [], unchanged: 0, problems, warnings: [] };
}

function notesOf(issue: z.core.$ZodIssue): ManifestNote[] {
  const path = issue.path as ManifestNote['path'];
  if (issue.code === 'unrecognized_keys')
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: `"${key}" is not a field here.`,
    }));
  const field = path.findLast((part) => typeof part === 'string') ?? 'manifest';
  return [{ path, message: `"${field}": ${issue.message.replace(/^Invalid \w+: /, '')}.` }];
}
