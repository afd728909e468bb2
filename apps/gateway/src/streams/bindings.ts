// Spring Cloud Stream's binding properties, read into the plan that the runner follows.
import type { StreamInput, StreamOutput } from '@millrace/contracts';
import type { StreamApp } from '@millrace/dsl';
import { relaxed } from '@millrace/launch';
import { invalidDeployment } from './errors.js';

const STREAM = 'spring.cloud.stream';
const INPUT = `${STREAM}.bindings.input`;
const OUTPUT = `${STREAM}.bindings.output`;
const MOST_PARTITIONS = 1000;
const PREFETCH = 250;

const SHORT_FORMS: [RegExp, string][] = [
  [/^consumer\./, `${INPUT}.consumer.`],
  [/^producer\./, `${OUTPUT}.producer.`],
  [/^inputType$/i, `${INPUT}.contentType`],
  [/^outputType$/i, `${OUTPUT}.contentType`],
];

export function expandBindingKey(key: string): string {
  return SHORT_FORMS.reduce((expanded, [short, full]) => expanded.replace(short, full), key);
}

/** The properties that connect an app to its neighbours. */
export function wiringOf({ input, group, output }: StreamApp): Record<string, string> {
  return {
    ...(input && group && { [`${INPUT}.destination`]: input, [`${INPUT}.group`]: group }),
    ...(output && { [`${OUTPUT}.destination`]: output }),
  };
}

export function numberIn(name: string, text: string, least: number, most: number): number {
  const value = /^\d+$/.test(text.trim()) ? Number(text) : NaN;
  if (value >= least && value <= most) return value;
  throw invalidDeployment(`${name} is "${text}".`, `Give a whole number from ${least} to ${most}.`);
}

/** One app's properties, in any of the spellings that Spring accepts. */
export class Bindings {
  private readonly values: Map<string, string>;

  constructor(properties: Record<string, string>) {
    this.values = new Map(Object.entries(properties).map(([key, value]) => [relaxed(key), value]));
  }

  get keyExpression(): string | undefined {
    return this.producer('partitionKeyExpression');
  }

  get partitionCount(): number | undefined {
    const text = this.producer('partitionCount');
    return text === undefined ? text : numberIn('partitionCount', text, 1, MOST_PARTITIONS);
  }

  get partitioned(): boolean {
    return this.consumer('partitioned')?.toLowerCase() === 'true';
  }

  input(partitions: number | null): StreamInput | null {
    const destination = this.get(`${INPUT}.destination`);
    const group = this.get(`${INPUT}.group`);
    if (!destination || !group) return null;
    const prefetch = this.binder('rabbit', 'prefetch');
    return {
      destination,
      group,
      partitions,
      concurrency: this.consumerNumber('concurrency', 1000) ?? 1,
      prefetch: prefetch === undefined ? PREFETCH : numberIn('prefetch', prefetch, 1, 65_535),
      retry: {
        maxAttempts: this.consumerNumber('maxAttempts'),
        backOffInitialInterval: this.consumerNumber('backOffInitialInterval'),
        backOffMaxInterval: this.consumerNumber('backOffMaxInterval'),
        backOffMultiplier: this.multiplier(),
      },
    };
  }

  deadLetterName(binder: 'rabbit' | 'kafka'): string | undefined {
    return this.binder(binder, binder === 'kafka' ? 'dlqName' : 'deadLetterQueueName');
  }

  output(partitions: number | null): StreamOutput | null {
    const destination = this.get(`${OUTPUT}.destination`);
    if (!destination) return null;
    const keyExpression = this.keyExpression ?? 'payload';
    return {
      destination,
      reader: null,
      contentType: this.get(`${OUTPUT}.contentType`),
      partitioning: partitions === null ? null : { keyExpression, count: partitions },
    };
  }

  private multiplier(): number | undefined {
    const text = this.consumer('backOffMultiplier');
    if (text === undefined) return undefined;
    if (Number(text) >= 1 && Number.isFinite(Number(text))) return Number(text);
    throw invalidDeployment(`backOffMultiplier is "${text}".`, 'Give a number of at least 1.');
  }

  private consumerNumber(name: string, most = 2 ** 31 - 1): number | undefined {
    const text = this.consumer(name);
    return text === undefined ? text : numberIn(name, text, 1, most);
  }

  private consumer(name: string): string | undefined {
    return this.get(`${INPUT}.consumer.${name}`) ?? this.get(`${STREAM}.default.consumer.${name}`);
  }

  private producer(name: string): string | undefined {
    return this.get(`${OUTPUT}.producer.${name}`) ?? this.get(`${STREAM}.default.producer.${name}`);
  }

  private binder(binder: string, name: string): string | undefined {
    return (
      this.get(`${STREAM}.${binder}.bindings.input.consumer.${name}`) ??
      this.get(`${STREAM}.${binder}.default.consumer.${name}`)
    );
  }

  private get(key: string): string | undefined {
    return this.values.get(relaxed(key));
  }
}
