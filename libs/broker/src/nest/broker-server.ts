import { Catch, type INestApplication, type RpcExceptionFilter } from '@nestjs/common';
import { type CustomTransportStrategy, type MessageHandler, Server } from '@nestjs/microservices';
import { isObservable, lastValueFrom, type Observable, throwError } from 'rxjs';
import type { Broker, SubscribeOptions, Subscription } from '../broker.js';
import { routeOf } from './requests.js';
import { Responder } from './responder.js';

/**
 * Nest's own filter logs a handler's error and replaces it with "Internal server error". A
 * transport cannot register filters: `BrokerServer.attachTo` adds this one, and a microservice that
 * is created another way must pass it to `useGlobalFilters` before it listens.
 */
@Catch()
export class BrokerErrorFilter implements RpcExceptionFilter {
  catch(error: unknown): Observable<never> {
    return throwError(() => error);
  }
}

/**
 * A Nest transport on the broker port.
 *
 * `@EventPattern(destination, options?)` receives the `ReceivedMessage`. Its options are those of
 * `Broker.subscribe`, and `{ group: undefined }` listens without a group.
 * `@MessagePattern('service.action')` receives parsed JSON, and answers a `BrokerClient`.
 */
export class BrokerServer extends Server implements CustomTransportStrategy {
  override readonly propagatesEventHandlerErrors = true;
  private readonly events: { options: SubscribeOptions; handler: MessageHandler }[] = [];
  private readonly subscriptions: Subscription[] = [];
  private readonly responder: Responder;

  constructor(
    private readonly broker: Broker,
    private readonly defaults: { group: string },
  ) {
    super();
    this.responder = new Responder(broker, (error) => this.logger.error(error));
  }

  /** Serves an HTTP application's handlers, from `startAllMicroservices` until it is closed. */
  attachTo(app: INestApplication): void {
    app
      .connectMicroservice({ strategy: this }, { deferInitialization: true })
      .useGlobalFilters(new BrokerErrorFilter());
  }

  // Nest would join the handlers of one destination, though each may belong to a group of its own.
  override addHandler(
    pattern: string,
    handler: MessageHandler,
    isEventHandler = false,
    extras: Partial<SubscribeOptions> = {},
  ): void {
    if (isEventHandler) {
      this.events.push({ options: { ...this.defaults, ...extras, destination: pattern }, handler });
    } else {
      this.responder.handlers.set(pattern, (payload) => invoke(handler, payload));
    }
  }

  listen(started: (error?: unknown) => void): void {
    this.subscribeAll().then(() => started(), started);
  }

  async close(): Promise<void> {
    await Promise.all(this.subscriptions.splice(0).map((subscription) => subscription.close()));
  }

  on(): never {
    throw new Error('This transport has no events. Read `Broker.connected`.');
  }

  unwrap<T>(): T {
    return this.broker as T;
  }

  private async subscribeAll(): Promise<void> {
    const routes = [...this.responder.handlers.keys()].map(routeOf);
    const services = new Map(routes.map(({ destination, service }) => [destination, service]));
    const started = await Promise.all([
      ...this.events.map(({ options, handler }) =>
        this.broker.subscribe(options, async (message) => void (await invoke(handler, message))),
      ),
      ...[...services].map(([destination, group]) =>
        this.broker.subscribe({ destination, group }, (request) => this.responder.answer(request)),
      ),
    ]);
    this.subscriptions.push(...started);
  }
}

/** Nest reports a handler's failure through an Observable, which must be awaited to see it. */
async function invoke(handler: MessageHandler, payload: unknown): Promise<unknown> {
  const result: unknown = await handler(payload);
  return isObservable(result) ? lastValueFrom(result, { defaultValue: undefined }) : result;
}
