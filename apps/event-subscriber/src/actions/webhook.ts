import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { SubscriptionAction } from '@millrace/contracts';
import { fillPlaceholders } from '@millrace/launch';
import { Secrets } from '@millrace/service';
import type { Settings } from '@millrace/settings';
import type { ReceivedEvent } from '../event.js';

/** Posts the event as it is. Only a 2xx status is a success: a redirect is not followed. */
export async function callWebhook(
  action: Extract<SubscriptionAction, { type: 'webhook' }>,
  { message, subscription, deliveryId }: ReceivedEvent,
  { secretsDir }: Settings,
): Promise<void> {
  const secrets = new Secrets(secretsDir, process.env);
  const resolve = (text: string): string =>
    fillPlaceholders(text, {}, (name) => secrets.read(name));
  const url = new URL(resolve(action.url));
  const timestamp = Math.floor(Date.now() / 1000);
  const signature = createHmac('sha256', resolve(action.key))
    .update(`${timestamp}.`)
    .update(message.body)
    .digest('hex');
  const headers = {
    'Content-Type': message.headers.contentType ?? 'application/json',
    'Millrace-Subscription': subscription.name,
    'Millrace-Delivery': deliveryId,
    'Millrace-Timestamp': timestamp,
    'Millrace-Signature': `sha256=${signature}`,
  };

  const { timeoutSeconds = 10 } = action;
  const signal = AbortSignal.timeout(Math.ceil(timeoutSeconds * 1000));
  const { request } = await (url.protocol === 'https:'
    ? import('node:https')
    : import('node:http'));
  const call = request(url, { method: 'POST', headers, signal }).end(message.body);
  // The time limit also ends an answer whose body never does, when nobody awaits the call any more.
  call.on('error', () => undefined);
  const [response] = (await once(call, 'response').catch((error: unknown) => {
    throw signal.aborted ? new Error(`it did not answer within ${timeoutSeconds} s.`) : error;
  })) as [IncomingMessage];
  const { statusCode = 0 } = response.resume();
  if (statusCode >= 300) throw new Error(`it answered with status ${statusCode}.`);
}
