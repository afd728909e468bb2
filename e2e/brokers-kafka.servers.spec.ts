import { plainKafkaClient, startKafka } from '@millrace/testing';
import { Kafka, logLevel } from 'kafkajs';
import { servicesContract } from './services.contract.js';

async function rewindLaunchers(url: string) {
  const admin = new Kafka({ brokers: [new URL(url).host], logLevel: logLevel.NOTHING }).admin();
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
