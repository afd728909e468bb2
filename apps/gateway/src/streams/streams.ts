import { type AuditAction, maskProperties, MillraceError } from '@millrace/contracts';
import { appLabel, DslError, parseStream, type StreamDefinition } from '@millrace/dsl';
import { Resources } from '@millrace/service';
import {
  addRelease,
  amendRelease,
  changeCatalog,
  endRelease,
  findReleases,
  findStreams,
  publishStreamState,
  type Queryable,
  recordAudit,
  type ReleaseContent,
  removeStream,
  saveStream,
  type StoredRelease,
  type StoredStream,
  type StreamContent,
  wantInstances,
  watchGroups,
} from '@millrace/store';
import { Injectable } from '@nestjs/common';
import {
  duplicate,
  findStream,
  noSuchStreamApp,
  refuseDeployed,
  refuseReserved,
} from './errors.js';
import { platformNameIn } from './placement.js';
import { chooseVersion, StreamPlanner } from './planner.js';
import { maskedStream } from './resources.js';
import { StreamWatch } from './watch.js';

type Properties = Record<string, string>;
type By = string | null;

export interface StreamUpdate {
  properties: Properties;
  /** Restarts apps even if nothing about them changes: these, or all if the list is empty. */
  force?: string[];
}

/** A stream's life cycle. Each change records what should run, and the runner makes it so. */
@Injectable()
export class Streams {
  constructor(
    private readonly resources: Resources,
    private readonly planner: StreamPlanner,
    private readonly watch: StreamWatch,
  ) {}

  /** With properties it is deployed too, and is created only if it can be. */
  async create(content: StreamContent, properties: Properties | undefined, by: By): Promise<void> {
    const definition = await this.checked(content);
    const release = properties && (await this.release('Install', definition, content, properties));
    await changeCatalog(this.resources.database, async (tx) => {
      if ((await findStreams(tx, [content.name])).length > 0) throw duplicate(content.name);
      await saveStream(tx, content);
      await audit(tx, 'CREATE', content, by);
      if (release) await install(tx, content.name, release, 'DEPLOY', by);
    });
  }

  /** A deployed stream gets a new release, with these properties or else those that it has. */
  async redefine(
    name: string,
    change: Partial<StreamContent> & { properties?: Properties },
    by: By,
  ): Promise<void> {
    const { stream, current } = await this.read(name);
    const { dsl = stream.dsl, description = stream.description } = change;
    const content = { name, dsl, description };
    const definition = await this.checked(content);
    const properties = change.properties ?? current?.properties ?? {};
    const release =
      current && (dsl !== stream.dsl || change.properties)
        ? await this.release('Upgrade', definition, content, properties, current)
        : undefined;
    await this.commit(stream, current, async (tx) => {
      await saveStream(tx, content);
      await (release ? install(tx, name, release, 'UPDATE', by) : audit(tx, 'UPDATE', content, by));
    });
  }

  async deploy(name: string, properties: Properties, by: By): Promise<void> {
    const { stream, current } = await this.read(name);
    refuseDeployed(stream);
    const definition = parseStream(name, stream.dsl);
    const release = await this.release('Install', definition, stream, properties);
    await this.commit(stream, current, (tx) =>
      install(tx, name, release, 'DEPLOY', by, definition.apps.map(appLabel)),
    );
  }

  async update(name: string, { properties, force }: StreamUpdate, by: By): Promise<void> {
    const { stream, current, definition } = await this.readDeployed(name, force);
    const merged = overlay(current, properties);
    const release = await this.release('Upgrade', definition, stream, merged, current);
    const restart = force?.length === 0 ? definition.apps.map(appLabel) : force;
    await this.commit(stream, current, (tx) => install(tx, name, release, 'UPDATE', by, restart));
  }

  /** As in SCDF, this makes no new release. */
  async scale(name: string, label: string, count: number, more: Properties, by: By): Promise<void> {
    const { stream, current, definition } = await this.readDeployed(name, [label]);
    const merged = overlay(current, { ...more, [`deployer.${label}.count`]: String(count) });
    const release = await this.release(current.action, definition, stream, merged, current);
    await this.commit(stream, current, async (tx) => {
      await amendRelease(tx, name, release);
      await wantInstances(tx, name, release.apps);
      await audit(tx, 'UPDATE', stream, by, merged);
    });
  }

  /** Version 0 is the one before the current, or the last if the stream is undeployed. */
  async rollBack(name: string, version: number, by: By): Promise<void> {
    const { stream, current, releases } = await this.read(name);
    const release = { ...chooseRelease(name, releases, version, current ? 1 : 0) };
    release.action = 'Rollback';
    await this.commit(stream, current, (tx) => install(tx, name, release, 'ROLLBACK', by));
  }

  /** Without a name, all of them. Resolves once the apps have stopped, if a runner is at work. */
  async undeploy(name: string | undefined, by: By): Promise<void> {
    const streams = await this.stop(name, async (tx, stream) => {
      if (stream.version !== null) await audit(tx, 'UNDEPLOY', stream, by);
    });
    await this.watch.untilStopped(streams.map((each) => each.name));
  }

  async destroy(name: string | undefined, by: By): Promise<void> {
    const streams = await this.stop(name, async (tx, stream) => {
      const { state } = await findStream(tx, stream.name);
      if (state !== 'undeployed') await publishStreamState(tx, stream, 'undeployed');
      await removeStream(tx, stream.name);
      await watchGroups(tx, `stream ${stream.name}`, []);
      await audit(tx, 'DELETE', stream, by);
    });
    await this.watch.untilStopped(streams.map((each) => each.name));
    await Promise.all(streams.map((stream) => this.leaveSource(stream)));
  }

  private stop(
    name: string | undefined,
    then: (tx: Queryable, stream: StoredStream) => Promise<void>,
  ): Promise<StoredStream[]> {
    return changeCatalog(this.resources.database, async (tx) => {
      const streams = name === undefined ? await findStreams(tx) : [await findStream(tx, name)];
      for (const stream of streams) {
        await endRelease(tx, stream.name);
        await wantInstances(tx, stream.name, []);
        await then(tx, stream);
      }
      return streams;
    });
  }

  /** Others go on writing to a named destination, so a group that nobody reads would fill for ever. */
  private async leaveSource({ name, dsl }: StoredStream): Promise<void> {
    const { source, apps } = parseStream(name, dsl);
    if (!source || apps[0]?.group !== name) return;
    const remaining = await findStreams(this.resources.database.pool);
    const readers = remaining.flatMap((other) => parseStream(other.name, other.dsl).apps);
    if (readers.some(({ input, group }) => input === source.name && group === name)) return;
    await this.resources.broker.deleteGroup(source.name, name).catch((error: Error) => {
      this.resources.log(`The group ${name} of ${source.name} is left behind: ${error.message}`);
    });
  }

  private async checked({ name, dsl }: StreamContent): Promise<StreamDefinition> {
    const definition = parseDefinition(name, dsl);
    refuseReserved(name);
    const versions = await this.planner.versionsOf(definition);
    for (const app of definition.apps) chooseVersion(app, versions);
    return definition;
  }

  private async release(
    action: ReleaseContent['action'],
    definition: StreamDefinition,
    { dsl }: StreamContent,
    properties: Properties,
    former?: StoredRelease,
  ): Promise<ReleaseContent> {
    const apps = await this.planner.plan(definition, properties, former?.apps);
    return { action, dsl, properties, apps };
  }

  private async read(
    name: string,
    db: Queryable = this.resources.database.pool,
  ): Promise<{ stream: StoredStream; releases: StoredRelease[]; current?: StoredRelease }> {
    const [stream, releases] = await Promise.all([findStream(db, name), findReleases(db, name)]);
    return { stream, releases, current: releases.find(({ endedAt }) => endedAt === null) };
  }

  private async readDeployed(
    name: string,
    namedApps: string[] = [],
  ): Promise<{ stream: StoredStream; current: StoredRelease; definition: StreamDefinition }> {
    const { stream, current } = await this.read(name);
    if (!current) {
      throw new MillraceError('STREAM_NOT_DEPLOYED', {
        kind: 'conflict',
        message: `The stream ${name} is not deployed.`,
        remedy: `Deploy it with "millrace stream deploy ${name}", which takes properties too.`,
      });
    }
    const labels = current.apps.map(({ label }) => label);
    const unknown = namedApps.find((label) => !labels.includes(label));
    if (unknown !== undefined) throw noSuchStreamApp(name, unknown, labels);
    return { stream, current, definition: parseStream(name, stream.dsl) };
  }

  /** Planning may download an app, so it runs outside the transaction and is checked inside. */
  private commit(
    planned: StoredStream,
    plannedOn: StoredRelease | undefined,
    change: (tx: Queryable) => Promise<void>,
  ): Promise<void> {
    return changeCatalog(this.resources.database, async (tx) => {
      const { stream, current } = await this.read(planned.name, tx);
      if (stream.dsl === planned.dsl && JSON.stringify(current) === JSON.stringify(plannedOn))
        return change(tx);
      if (!plannedOn) refuseDeployed(stream);
      throw new MillraceError('STREAM_CHANGED', {
        kind: 'conflict',
        message: `Someone else has just changed the stream ${stream.name}.`,
        remedy: 'Look at it, and try again.',
      });
    });
  }
}

export function chooseRelease(
  name: string,
  releases: StoredRelease[],
  version: number,
  placeOfZero = 0,
): StoredRelease {
  const release = version
    ? releases.find((each) => each.version === version)
    : releases[placeOfZero];
  if (release) return release;
  throw new MillraceError('NO_SUCH_RELEASE', {
    kind: 'not-found',
    message: `The stream ${name} has no ${version ? `release ${version}` : 'earlier release'}.`,
    remedy: `See its releases with "millrace stream history ${name}".`,
  });
}

/** The new properties come last, so that they also win over other spellings of themselves. */
function overlay(current: StoredRelease, properties: Properties): Properties {
  const kept = Object.entries(current.properties).filter(
    ([key]) => !Object.hasOwn(properties, key),
  );
  return Object.fromEntries([...kept, ...Object.entries(properties)]);
}

async function install(
  tx: Queryable,
  name: string,
  release: ReleaseContent,
  action: AuditAction,
  by: By,
  restart?: string[],
): Promise<void> {
  await addRelease(tx, name, release);
  await watchGroups(
    tx,
    `stream ${name}`,
    release.apps.flatMap(({ input }) => input ?? []),
  );
  await wantInstances(tx, name, release.apps, restart);
  await audit(tx, action, { name, dsl: release.dsl }, by, release.properties);
}

function audit(
  tx: Queryable,
  action: AuditAction,
  stream: Pick<StreamContent, 'name' | 'dsl'>,
  createdBy: By,
  properties?: Properties,
): Promise<void> {
  const data = JSON.stringify({
    dslText: maskedStream(stream),
    properties: properties && maskProperties(properties),
  });
  const platform = properties && platformNameIn(properties);
  return recordAudit(tx, [
    { operation: 'STREAM', action, subject: stream.name, data, createdBy, platform },
  ]);
}

function parseDefinition(name: string, dsl: string): StreamDefinition {
  try {
    return parseStream(name, dsl);
  } catch (error) {
    if (!(error instanceof DslError)) throw error;
    throw new MillraceError('INVALID_STREAM_DEFINITION', error.toJSON());
  }
}
