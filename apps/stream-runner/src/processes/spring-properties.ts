import { parseBrokerUrl } from '@millrace/broker';
import { relaxed } from '@millrace/launch';
import type { StreamInstance } from '@millrace/store';
import { ownPartitions } from '../carrier.js';

type Properties = Record<string, string>;
type Address = ReturnType<typeof parseBrokerUrl>;

const STREAM = 'spring.cloud.stream';

/**
 * What SCDF gives a Spring Cloud Stream jar, and the settings with which it loses no message. The
 * user's own properties win. The broker's password is added to `secrets`.
 */
export function springProperties(
  instance: StreamInstance,
  own: Properties,
  brokerUrl: string | undefined,
  secrets: Set<string>,
  place: 'machine' | 'container' = 'machine',
): Properties {
  const { id, stream, label, index, plan } = instance;
  const address = brokerUrl ? parseBrokerUrl(brokerUrl) : undefined;
  if (address?.login) secrets.add(address.login.password);
  const defaults = {
    // A container has a network of its own, and its platform looks for the usual port.
    ...(place === 'machine' && { 'server.port': '0', 'server.address': '127.0.0.1' }),
    'management.endpoints.web.exposure.include': 'health,info,bindings',
    'management.metrics.tags.application': `${stream}-${label}-${plan.app.type}`,
    'instance.index': String(index),
    'spring.application.index': String(index),
    'spring.cloud.application.guid': String(id),
    'spring.cloud.application.group': stream,
    ...under('spring.cloud.dataflow.stream', {
      name: stream,
      'app.label': label,
      'app.type': plan.app.type,
    }),
    ...under(STREAM, { instanceIndex: index, instanceCount: plan.count, ...bindings(instance) }),
    ...(address && (address.product === 'Kafka' ? kafka(address) : rabbit(address))),
  };
  const given = new Set(Object.keys(own).map(relaxed));
  return {
    ...Object.fromEntries(Object.entries(defaults).filter(([key]) => !given.has(relaxed(key)))),
    ...own,
  };
}

function bindings(instance: StreamInstance): Properties {
  const { input, output, count } = instance.plan;
  const partitions = input?.partitions;
  return {
    ...under('bindings.input.consumer', {
      partitioned: partitions ? true : undefined,
      instanceIndexList:
        partitions && partitions > count ? ownPartitions(instance).join() : undefined,
    }),
    ...under('bindings.output.producer', {
      requiredGroups: output?.reader?.group,
      partitionKeyExpression: output?.partitioning?.keyExpression,
      partitionCount: output?.partitioning?.count,
    }),
  };
}

function rabbit({ hosts, login, path, tls }: Address): Properties {
  return {
    ...under('spring.rabbitmq', {
      addresses: addressList(hosts),
      ...login,
      'virtual-host': decodeURIComponent(path) || '/',
      'ssl.enabled': Boolean(tls),
    }),
    [`${STREAM}.defaultBinder`]: 'rabbit',
    ...under(`${STREAM}.rabbit.bindings`, {
      // The runner declares the queues. RabbitMQ would refuse a second declaration with other arguments.
      'input.consumer.bindQueue': false,
      'output.producer.bindQueue': false,
      'input.consumer.republishToDlq': true,
      // Otherwise a message is acknowledged before the broker has taken its result.
      'output.producer.transacted': true,
    }),
  };
}

function kafka({ hosts, login, tls, options }: Address): Properties {
  const mechanism = (options.get('sasl') ?? 'plain').toUpperCase();
  const module = mechanism === 'PLAIN' ? 'plain.PlainLoginModule' : 'scram.ScramLoginModule';
  const quote = JSON.stringify;
  return {
    [`${STREAM}.defaultBinder`]: 'kafka',
    ...under(`${STREAM}.kafka`, {
      'binder.brokers': addressList(hosts),
      'binder.requiredAcks': 'all',
      'binder.autoAddPartitions': true,
      'binder.configuration.security.protocol':
        (login ? 'SASL_' : '') + (tls ? 'SSL' : 'PLAINTEXT'),
      'binder.configuration.sasl.mechanism': login && mechanism,
      'binder.configuration.sasl.jaas.config':
        login &&
        `org.apache.kafka.common.security.${module} required username=${quote(login.username)} password=${quote(login.password)};`,
      'bindings.input.consumer.enableDlq': true,
      'bindings.input.consumer.dlqPartitions': 1,
      // Otherwise a message is acknowledged before the broker has taken its result.
      'bindings.output.producer.sync': true,
    }),
  };
}

function addressList(hosts: Address['hosts']): string {
  return hosts.map(({ host, port }) => `${host.includes(':') ? `[${host}]` : host}:${port}`).join();
}

function under(
  prefix: string,
  values: Record<string, string | number | boolean | undefined>,
): Properties {
  const given = Object.entries(values).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([key, value]) => [`${prefix}.${key}`, String(value)]));
}
