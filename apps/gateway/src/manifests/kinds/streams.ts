import { isDeepStrictEqual } from 'node:util';
import type { AppVersion } from '@millrace/contracts';
import { parseStream, printStream } from '@millrace/dsl';
import { Resources } from '@millrace/service';
import { findReleases, findStreams, type StoredRelease } from '@millrace/store';
import { Injectable } from '@nestjs/common';
import type { z } from 'zod';
import type { Principal, Role } from '../../access/rules.js';
import { chooseVersion, StreamPlanner } from '../../streams/planner.js';
import { Streams } from '../../streams/streams.js';
import { FieldError, hideDsl, hideProperties } from '../hiding.js';
import { briefly, type Future, type Kind } from '../kind.js';
import type { StreamSchema } from '../schema.js';
import { appId } from './apps.js';

type Stream = z.output<typeof StreamSchema>;

/** Plans with apps that are not registered yet. */
class FuturePlanner extends StreamPlanner {
  constructor(
    resources: Resources,
    private readonly apps: AppVersion[],
  ) {
    super(resources);
  }

  override versionsOf(): Promise<AppVersion[]> {
    return Promise.resolve(this.apps);
  }
}

@Injectable()
export class StreamKind implements Kind<Stream> {
  readonly name = 'streams';
  readonly blame = { INVALID_STREAM_DEFINITION: 'definition' };

  constructor(
    private readonly resources: Resources,
    private readonly streams: Streams,
  ) {}

  roles(action: string, { deployed }: Stream): Role[] {
    if (action === 'delete') return ['DESTROY'];
    if (deployed) return ['CREATE', 'MODIFY'];
    return action === 'update' ? ['CREATE', 'DEPLOY'] : ['CREATE'];
  }

  async read(): Promise<Stream[]> {
    const stored = await findStreams(this.resources.database.pool);
    return Promise.all(
      stored.map(async ({ name, dsl, description, version }) => ({
        name,
        definition: dsl.trim(),
        description,
        deployed: version !== null,
        properties: (await this.currentRelease(name))?.properties ?? {},
      })),
    );
  }

  /** Properties belong to a release, so a stream that is not deployed has none. */
  complete(stream: Stream): Stream {
    return stream.deployed ? stream : { ...stream, properties: {} };
  }

  show(stream: Stream): object {
    const parsed = parseStream(stream.name, stream.definition);
    return briefly(
      {
        ...stream,
        definition: hideDsl(stream.definition, (mapValue) => printStream(parsed, mapValue)),
        properties: hideProperties(stream.properties),
      },
      { deployed: true },
    );
  }

  async check(stream: Stream, { apps }: Future): Promise<string[]> {
    const parsed = parseStream(stream.name, stream.definition);
    for (const app of parsed.apps) chooseVersion(app, apps);
    if (!stream.deployed) return [];

    const current = await this.currentRelease(stream.name);
    const isReleased =
      current?.dsl.trim() === stream.definition &&
      isDeepStrictEqual(current.properties, stream.properties);
    if (!isReleased) {
      await new FuturePlanner(this.resources, apps).plan(parsed, stream.properties, current?.apps);
      return [];
    }
    const staying = new Set(apps.map(appId));
    const pruned = current.apps.find(({ app }) => !staying.has(appId(app)));
    if (!pruned) return [];
    throw new FieldError(
      [],
      `It runs ${appId(pruned.app)}, which would no longer be registered.`,
      `List that version, or move to another with the property version.${pruned.label}.`,
    );
  }

  async save(stream: Stream, stored: Stream | undefined, { name: by }: Principal): Promise<void> {
    const { name, definition: dsl, description, deployed, properties } = stream;
    if (!stored)
      return this.streams.create({ name, dsl, description }, deployed ? properties : undefined, by);

    if (stored.deployed && !deployed) await this.streams.undeploy(name, by);
    const isUpgrade =
      stored.deployed && deployed && !isDeepStrictEqual(properties, stored.properties);
    const change = {
      ...(dsl !== stored.definition && { dsl }),
      ...(description !== stored.description && { description }),
      ...(isUpgrade && { properties }),
    };
    if (Object.keys(change).length > 0) await this.streams.redefine(name, change, by);
    if (deployed && !stored.deployed) await this.streams.deploy(name, properties, by);
  }

  remove({ name }: Stream, { name: by }: Principal): Promise<void> {
    return this.streams.destroy(name, by);
  }

  private async currentRelease(name: string): Promise<StoredRelease | undefined> {
    const releases = await findReleases(this.resources.database.pool, name);
    return releases.find(({ endedAt }) => endedAt === null);
  }
}
