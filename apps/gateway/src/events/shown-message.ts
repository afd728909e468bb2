import type { ReceivedMessage } from '@millrace/broker';
import {
  maskArguments,
  maskProperties,
  maskValue,
  type MessageResource,
  TASK_LAUNCH_REQUESTS,
} from '@millrace/contracts';

/** A JSON string, which a message that was cut short may leave open, and the value after it if it is a key. */
const STRING_OR_MEMBER =
  /"([^"\\]*(?:\\.[^"\\]*)*)"?(?:(\s*:\s*)(?:"([^"\\]*(?:\\.[^"\\]*)*)"?|([\d.-]+)))?/g;

export function shownMessage({
  destination,
  key,
  headers,
  body,
}: Omit<ReceivedMessage, 'identity'>): MessageResource {
  const text = body.toString();
  return {
    key,
    headers: maskProperties(headers),
    body: destination === TASK_LAUNCH_REQUESTS ? maskedRequest(text) : text,
  };
}

/** Works on the text, because the requests that people look at most are those that do not parse. */
function maskedRequest(text: string): string {
  let previous = '';
  return text.replace(
    STRING_OR_MEMBER,
    (written, first: string, colon?: string, value?: string, number?: string) => {
      const [, argument] = maskArguments([previous, first]);
      previous = first;
      if (colon === undefined) return argument === first ? written : `"${argument}"`;
      const given = value ?? number ?? '';
      const shown = first === 'idempotencyKey' ? given : maskValue(first, given);
      return shown === given ? written : `"${first}"${colon}"${shown}"`;
    },
  );
}
