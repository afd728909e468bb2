import { Resources, throughOutages } from '@millrace/service';
import { findTakeover } from '@millrace/store';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyRequest } from 'fastify';
import { parametersOf } from '../http/input.js';

const ROUTES = /^\/(jobs|tasks\/executions)\/(?!external)/;
const ID_PARAMETERS = ['id', 'ids', 'stepId', 'jobInstanceId', 'taskExecutionId'];

/**
 * SCDF numbered its two schema targets separately, and a takeover raised the ids of `boot3`. This
 * raises them in a request that names that target, so that the ids in old scripts and links resolve.
 */
@Injectable()
export class OldIds implements OnModuleInit {
  constructor(
    private readonly resources: Resources,
    private readonly host: HttpAdapterHost<FastifyAdapter>,
  ) {}

  async onModuleInit(): Promise<void> {
    const { database, log } = this.resources;
    const offset = (await throughOutages(log, () => findTakeover(database.pool)))?.boot3Offset;
    if (!offset) return;
    this.host.httpAdapter.getInstance().addHook('preHandler', (request, _, done) => {
      raiseIds(request as FastifyRequest, offset);
      done();
    });
  }
}

function raiseIds(request: FastifyRequest, offset: number): void {
  if (!ROUTES.test(request.routeOptions.url ?? '')) return;
  if (parametersOf(request).schemaTarget !== 'boot3') return;
  for (const sent of [request.params, request.query] as Record<string, unknown>[]) {
    for (const name of ID_PARAMETERS) {
      const ids = sent[name];
      if (typeof ids !== 'string') continue;
      sent[name] = ids
        .split(/,|%2C/i)
        .map((id) => (/^\d+$/.test(id) && Number(id) < offset ? Number(id) + offset : id))
        .join();
    }
  }
}
