import { plainKafka, plainKafkaClient, startKafka } from '@millrace/testing';
import { servicesContract } from './services.contract.js';

async function rewindLaunchers(url: string) {
  const admin = (await plainKafka(url)).admin();
  await admin.connect();
  const partitions = [{ partition: 0, offset: '0' }];
  await admin
    .setOffsets({ groupId: 'millrace', topic: 'task-launch-requests', partitions })
    .finally(() => admin.disconnect());
}

describe('separate services on Kafka', () =>
  servicesContract({
    profile: 'kafka',
    start: startKafka,
    connect: plainKafkaClient,
    redeliver: rewindLaunchers,
  }));
