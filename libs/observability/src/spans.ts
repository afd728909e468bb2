import type { Resources } from '@millrace/service';
import type { ExecutionRecord } from '@millrace/store';
import {
  type Attributes,
  ROOT_CONTEXT,
  SpanStatusCode,
  trace,
  TraceFlags,
  type Tracer,
} from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { TracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace';
import type { Trace } from './trace-context.js';

interface PastSpan {
  name: string;
  id: string;
  parentId: string | undefined;
  from: Date | string;
  to: Date | string;
  failure?: string | null;
  attributes?: Attributes;
}

/** Exports an execution's spans once it has ended, from its record: no process sees all of it live. */
export class Spans {
  private readonly provider: TracerProvider;
  private readonly tracer: Tracer;
  private nextIds = { traceId: '', spanId: '' };

  constructor(endpoint: string, { version }: Resources) {
    const exporter = new OTLPTraceExporter({
      url: `${endpoint.replace(/\/(v1\/traces)?$/, '')}/v1/traces`,
    });
    this.provider = new TracerProvider({
      resource: resourceFromAttributes({ 'service.name': 'millrace', 'service.version': version }),
      idGenerator: {
        generateTraceId: () => this.nextIds.traceId,
        generateSpanId: () => this.nextIds.spanId,
      },
      spanProcessors: [
        new BatchSpanProcessor({ exporter, scheduledDelayMillis: 1000, maxQueueSize: 32_768 }),
      ],
    });
    this.tracer = this.provider.getTracer('millrace', version);
  }

  record(execution: ExecutionRecord, { traceId, parentSpanId, spanId }: Trace): void {
    const { createdAt, endedAt } = execution;
    if (!endedAt) return;
    const attempts = [...(execution.earlierAttempts ?? []), execution];
    const spans: PastSpan[] = [
      {
        name: `task ${execution.name}`,
        id: spanId(),
        parentId: parentSpanId,
        from: createdAt,
        to: endedAt,
        failure: execution.reason,
        attributes: {
          'millrace.execution.id': execution.id,
          'millrace.state': execution.state,
          'millrace.platform': execution.platform ?? undefined,
        },
      },
      {
        name: 'queued',
        id: spanId('queued'),
        parentId: spanId(),
        from: createdAt,
        to: attempts[0]?.startedAt ?? endedAt,
      },
    ];
    for (const { attempt, startedAt: from, endedAt: to, reason: failure, exitCode } of attempts) {
      const name = `attempt ${attempt}`;
      if (from && to)
        spans.push({
          name,
          id: spanId(name),
          parentId: spanId(),
          from,
          to,
          failure,
          attributes: { 'process.exit.code': exitCode ?? undefined },
        });
    }
    for (const span of spans) this.emit(traceId, span);
  }

  /** A collector that is away must not keep the process from stopping. */
  close(): Promise<void> {
    return this.provider.shutdown().catch(() => undefined);
  }

  private emit(
    traceId: string,
    { name, id, parentId, from, to, failure, attributes }: PastSpan,
  ): void {
    this.nextIds = { traceId, spanId: id };
    const parent = parentId
      ? trace.setSpanContext(ROOT_CONTEXT, {
          traceId,
          spanId: parentId,
          traceFlags: TraceFlags.SAMPLED,
        })
      : ROOT_CONTEXT;
    const span = this.tracer.startSpan(name, { startTime: new Date(from), attributes }, parent);
    if (failure) span.setStatus({ code: SpanStatusCode.ERROR, message: failure });
    span.end(new Date(to));
  }
}
