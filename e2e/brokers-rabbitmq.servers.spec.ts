import { plainRabbitMqClient, startRabbitMq } from '@millrace/testing';
import { servicesContract } from './services.contract.js';

describe('separate services on RabbitMQ', () =>
  servicesContract({
    profile: 'rabbitmq',
    start: startRabbitMq,
    connect: plainRabbitMqClient,
    redeliver: (_, sendAgain) => sendAgain(),
  }));
