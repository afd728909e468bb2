import { describeError } from '@millrace/contracts';
import { findByArgument, signalProcess, whenGone } from '@millrace/processes';
import { Resources } from '@millrace/service';
import { endExternalExecution, EXTERNAL_STOP_SIGNAL, findExternalStops } from '@millrace/store';
import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';

const EXTERNAL_ID = '--spring.cloud.task.external-execution-id=';
const GRACE_MS = 30_000;
const POLL_MS = 100;

/** Stops jars on this machine that were started from outside, with their external id as an argument. */
@Injectable()
export class ExternalStops implements OnApplicationBootstrap {
  constructor(private readonly resources: Resources) {}

  onApplicationBootstrap(): void {
    const { database, log } = this.resources;
    database.signals.on(EXTERNAL_STOP_SIGNAL).subscribe(() => {
      findExternalStops(database.pool)
        .then((asked) => Promise.all(asked.map(({ id, externalId }) => this.stop(id, externalId))))
        .catch((error: unknown) => log(`Cannot stop an external task: ${describeError(error)}`));
    });
  }

  private async stop(id: number, externalId: string): Promise<void> {
    const processes = findByArgument(EXTERNAL_ID + externalId);
    if (processes.length === 0) return;
    await Promise.all(
      processes.map(async (each) => {
        signalProcess(each, 'SIGTERM');
        const force = setTimeout(() => signalProcess(each, 'SIGKILL'), GRACE_MS).unref();
        await whenGone(each, POLL_MS);
        clearTimeout(force);
      }),
    );
    await endExternalExecution(this.resources.database.pool, id);
  }
}
