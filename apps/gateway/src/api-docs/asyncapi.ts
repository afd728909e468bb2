import { mapValues, TASK_LAUNCH_REQUESTS } from '@millrace/contracts';
import { LaunchRequestSchema } from '@millrace/contracts/schemas';
import { inputSchema } from './openapi.js';
import shapes from './shapes.json' with { type: 'json' };

export function asyncApiDocument(version: string): object {
  const payloads: Record<string, object> = {
    [TASK_LAUNCH_REQUESTS]: inputSchema(LaunchRequestSchema),
    ...shapes.events,
  };
  return {
    asyncapi: '3.0.0',
    info: {
      title: 'Millrace',
      version,
      description: 'A destination is a topic exchange on RabbitMQ, and a topic on Kafka.',
    },
    defaultContentType: 'application/json',
    channels: mapValues(payloads, (payload, address) => ({
      address,
      messages: { message: { payload } },
    })),
    operations: mapValues(payloads, (_, address) => ({
      action: address === TASK_LAUNCH_REQUESTS ? 'receive' : 'send',
      channel: { $ref: `#/channels/${address}` },
    })),
    components: { schemas: shapes.schemas },
  };
}
