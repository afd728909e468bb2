import { BrokerServer } from '@millrace/broker';
import { describeError, type ServiceName } from '@millrace/contracts';
import { Closing, GatewayModule, httpAdapter } from '@millrace/gateway';
import { LeaseWatch } from '@millrace/launch';
import { Launcher, LauncherModule } from '@millrace/launcher';
import { EventObserver } from '@millrace/observability';
import { RegistryModule } from '@millrace/registry';
import { Heartbeat, OutboxRelay, type Resources, withResources } from '@millrace/service';
import { ComposedTaskRunnerModule } from '@millrace/composed-task-runner';
import { SchedulerModule } from '@millrace/scheduler';
import { EventSubscriberModule } from '@millrace/event-subscriber';
import { StreamRunnerModule } from '@millrace/stream-runner';
import { type LoggerService, Module, type Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FrontDoor } from './front-door.js';
import { releaseStartUpMemory } from './start-up-memory.js';

const MODULES: Record<ServiceName, Type> = {
  gateway: GatewayModule,
  registry: RegistryModule,
  launcher: LauncherModule,
  'composed-task-runner': ComposedTaskRunnerModule,
  scheduler: SchedulerModule,
  'event-subscriber': EventSubscriberModule,
  'stream-runner': StreamRunnerModule,
};

@Module({})
class MillraceModule {}

export interface RunningServices {
  /** Finishes what is under way and takes nothing new. Returns how many local tasks are still running. */
  drain(): Promise<number>;
}

/** Runs some services in this process. One or all, it is the same code. */
export async function runServices(
  names: readonly ServiceName[],
  resources: Resources,
  door: FrontDoor | undefined,
): Promise<RunningServices> {
  const { database, broker } = resources;
  const adapter = httpAdapter(resources.settings.trustedProxies);
  const app = await NestFactory.create<NestFastifyApplication>(
    {
      module: MillraceModule,
      imports: names.map((name) => withResources(MODULES[name], resources)),
    },
    adapter,
    { bodyParser: false, abortOnError: false, logger: quietLogger(resources) },
  );
  const consumers = new BrokerServer(broker, { group: 'millrace' });
  consumers.attachTo(app);
  await app.init();
  const fastify = adapter.getInstance();
  await Promise.all([app.startAllMicroservices(), fastify.ready()]);
  const observer = await EventObserver.open(resources);
  const heartbeat = new Heartbeat(resources, names);
  const housekeeping = [new OutboxRelay(resources, observer), new LeaseWatch(resources), heartbeat];
  // A server that says it is ready must also be listed as running.
  await heartbeat.begun;
  releaseStartUpMemory();

  door?.attend({
    handle: names.includes('gateway')
      ? (request, response) => fastify.routing(request, response)
      : undefined,
    health: async () => ({ database: await database.isReachable(), broker: broker.connected }),
  });

  return {
    async drain() {
      const launcher = names.includes('launcher') ? app.get(Launcher) : undefined;
      door?.attend(undefined);
      if (names.includes('gateway')) app.get(Closing).begin();
      await door?.drain();
      await app.close();
      await Promise.all(housekeeping.map((each) => each.close()));
      await observer.close();
      await broker.close();
      return launcher?.runningCount ?? 0;
    },
  };
}

/** An error at start-up is thrown as well as logged by Nest, and the command reports it once. */
function quietLogger({ log }: Resources): LoggerService {
  const report = (message: unknown, ...context: unknown[]): void => {
    if (context.at(-1) !== 'ExceptionHandler') log(describeError(message));
  };
  return { log: () => undefined, warn: report, error: report };
}
