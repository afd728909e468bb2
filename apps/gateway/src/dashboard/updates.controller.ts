import { Resources } from '@millrace/service';
import { type Database, ExecutionSignal, lastAuditId, OUTBOX_SIGNAL } from '@millrace/store';
import { Controller, Get, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import {
  asyncScheduler,
  distinctUntilChanged,
  exhaustMap,
  fromEvent,
  interval,
  merge,
  type Observable,
  share,
  takeUntil,
  throttleTime,
  timer,
} from 'rxjs';
import { Requires } from '../access/rules.js';
import { Closing } from '../http/closing.js';

const SHORTEST_GAP_MS = 500;
const AUDIT_CHECK_MS = 2000;
/** Covers what changes without a word, such as a heartbeat, and keeps proxies from hanging up. */
const LONGEST_GAP_MS = 10_000;

/**
 * Fires when a page may be out of date. It listens to the signals that the services send each other
 * anyway, and only while someone is subscribed, so launches pay nothing for it.
 */
function changes({ signals, pool }: Database): Observable<unknown> {
  const audited = timer(0, AUDIT_CHECK_MS).pipe(
    exhaustMap(() => lastAuditId(pool).catch(() => null)),
    distinctUntilChanged(),
  );
  // Every change of an execution's state puts an event in the outbox.
  const topics = [OUTBOX_SIGNAL, ExecutionSignal.stop, ExecutionSignal.graph];
  return merge(...topics.map((topic) => signals.on(topic)), audited, interval(LONGEST_GAP_MS)).pipe(
    throttleTime(SHORTEST_GAP_MS, asyncScheduler, { leading: true, trailing: true }),
    share(),
  );
}

@Controller()
export class UpdatesController {
  private readonly changes: Observable<unknown>;

  constructor(
    { database }: Resources,
    private readonly closing: Closing,
  ) {
    this.changes = changes(database);
  }

  /** Server-sent events that say only "look again", so each reader sees no more than it may. */
  @Get('updates')
  @Requires('VIEW', { tasks: 'none' })
  updates(@Res() reply: FastifyReply): void {
    const ended = this.closing.of(reply);
    const { raw } = reply.hijack();
    raw.writeHead(200, {
      'Content-Type': 'text/event-stream',
      'Cache-Control': 'no-store',
      'X-Accel-Buffering': 'no',
    });
    raw.write('retry: 1000\n\n');
    if (ended.aborted) return void raw.end();
    this.changes.pipe(takeUntil(fromEvent(ended, 'abort'))).subscribe({
      next: () => void (raw.writableNeedDrain || raw.write('data: changed\n\n')),
      complete: () => raw.end(),
    });
  }
}
