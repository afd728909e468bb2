import { BrokerClient } from '@millrace/broker';
import {
  MillraceError,
  type RegistryApi,
  type RegistryReply,
  type RegistryRequest,
} from '@millrace/contracts';
import { Injectable } from '@nestjs/common';
import { Resources } from './resources.js';
import { sameSecret, sign } from './signing.js';

/** Long enough for the registry to download an app in order to describe or validate it. */
const TIMEOUT_MS = 120_000;

/**
 * Whoever may publish launch requests can often publish anywhere on the broker, and registering an
 * app is the right to run anything. So requests are signed with a key that only the store holds.
 */
export interface SignedRequest<Operation extends keyof RegistryApi> {
  operation: Operation;
  request: string;
  expires: number;
  signature: string;
}

@Injectable()
export class RegistryClient {
  private readonly client: BrokerClient;
  private readonly key: string;

  constructor({ broker, installation }: Resources) {
    this.client = new BrokerClient(broker, { timeoutMs: TIMEOUT_MS });
    this.key = installation.signingKey;
  }

  ask<Operation extends keyof RegistryApi>(
    operation: Operation,
    payload: RegistryRequest<Operation>,
  ): Promise<RegistryReply<Operation>> {
    const request = JSON.stringify(payload);
    const expires = Date.now() + TIMEOUT_MS;
    const signature = sign(this.key, `${operation} ${expires} ${request}`);
    return this.client.request('registry.ask', { operation, request, expires, signature });
  }
}

export function openRequest<Operation extends keyof RegistryApi>(
  key: string,
  { operation, request, expires, signature }: SignedRequest<Operation>,
): RegistryRequest<Operation> {
  const isOurs = sameSecret(String(signature), sign(key, `${operation} ${expires} ${request}`));
  if (isOurs && expires > Date.now()) return JSON.parse(request) as RegistryRequest<Operation>;
  throw new MillraceError('UNSIGNED_REQUEST', {
    kind: 'forbidden',
    message: 'The registry takes only current requests from services that share its database.',
    remedy: 'Give all services the same --database-url, and keep their clocks right.',
  });
}
