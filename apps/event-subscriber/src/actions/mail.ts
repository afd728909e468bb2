import { hostname } from 'node:os';
import { MillraceError, type SubscriptionAction } from '@millrace/contracts';
import type { Settings } from '@millrace/settings';
import type { ReceivedEvent } from '../event.js';

const TIMEOUT_MS = 30_000;
const LONGEST_SUBJECT = 200;

export async function sendMail(
  { to }: Extract<SubscriptionAction, { type: 'mail' }>,
  { message, subscription, summary, deliveryId }: ReceivedEvent,
  { smtpUrl, mailFrom = `millrace@${hostname()}` }: Settings,
): Promise<void> {
  if (!smtpUrl) throw new Error('the event subscriber has no --smtp-url.');
  const { default: nodemailer } = await import('nodemailer');
  const url = new URL(smtpUrl);
  // nodemailer ignores every other option when it is given a URL.
  for (const limit of ['connectionTimeout', 'greetingTimeout', 'socketTimeout'])
    if (!url.searchParams.has(limit)) url.searchParams.set(limit, String(TIMEOUT_MS));
  const { rejected } = await nodemailer.createTransport(url.href).sendMail({
    from: mailFrom,
    to,
    // Mail programs show a message that arrives twice with one id only once.
    messageId: `<${deliveryId}@millrace>`,
    subject: `[Millrace] ${summary}`.slice(0, LONGEST_SUBJECT),
    text: `${summary}\n\nThe subscription ${subscription.name} received this on ${message.destination}:\n\n${message.body.toString()}\n`,
  });
  if (rejected.length === 0) return;
  // Another attempt would only repeat the mail to the others.
  throw new MillraceError('RECIPIENT_REFUSED', {
    kind: 'unprocessable',
    message: `The mail was sent, but the server refused ${rejected.join(', ')}.`,
  });
}
