import { setTimeout as sleep } from 'node:timers/promises';
import type { Broker } from '@millrace/broker';
import { mapValues, MillraceError } from '@millrace/contracts';
import { runnerProtocol } from '@millrace/stream';
import { inTurn, type Message, numbered, outage, toBytes, toMessage } from '@millrace/stream-apps';
import { Carrier } from '../carrier.js';
import { type Run, whenAborted } from '../instance.js';
import type { LinkServer } from './link-server.js';

const { Link, PassingError } = runnerProtocol;
const CONNECT_PATIENCE_MS = 60_000;
const DRAIN_PATIENCE_MS = 10_000;

/** Carries the messages of an app made with `millrace/stream`, until the signal fires. */
export async function serveLinkedApp(
  run: Run,
  broker: Broker,
  links: LinkServer,
  over: AbortSignal,
): Promise<void> {
  const carrier = new Carrier(broker, run);
  const emit = async (message: runnerProtocol.LinkMessage): Promise<[]> => {
    await carrier.emit([fromLink(message)]).catch((error: Error) => {
      throw error instanceof MillraceError && error.kind === 'unavailable'
        ? new PassingError(error.message)
        : error;
    });
    return [];
  };
  while (!over.aborted) {
    const overdue = setTimeout(
      () => run.impaired('It has not called source(), processor() or sink() of millrace/stream.'),
      CONNECT_PATIENCE_MS,
    );
    const link = await links
      .next(run.instance.id, over, (socket) => new Link(socket, emit))
      .finally(() => clearTimeout(overdue));
    if (link) await serve(link, carrier, run, over).finally(() => link.close());
  }
}

async function serve(
  link: runnerProtocol.Link,
  carrier: Carrier,
  run: Run,
  over: AbortSignal,
): Promise<void> {
  const concurrency = run.instance.plan.input?.concurrency ?? 1;
  const handle = inTurn({ concurrency, stopping: over }, async ({ payload, headers }) => {
    const results = await link
      .call({ body: toBytes(payload).toString('base64'), headers })
      .catch((error: Error) => {
        throw error instanceof PassingError ? outage(error.message) : error;
      });
    return numbered(results.map(fromLink));
  });
  const stopFeeding = await carrier.feed({ handle });
  await Promise.race([link.closed, whenAborted(over)]);
  // Closing the link ends any call that the app is stuck in.
  void sleep(DRAIN_PATIENCE_MS, null, { ref: false }).then(() => link.close());
  await stopFeeding();
}

function fromLink({ body, headers }: runnerProtocol.LinkMessage): Message {
  return toMessage(Buffer.from(body, 'base64'), mapValues(headers, String));
}
