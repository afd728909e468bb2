import {
  type ErrorResource,
  type LaunchReceipt,
  type LaunchRequest,
  MillraceError,
} from '@millrace/contracts';
import { LaunchRequestSchema, parseLaunchRequest } from '@millrace/contracts/schemas';
import { Launches } from '@millrace/launch';
import { callerTrace } from '@millrace/observability';
import { Resources } from '@millrace/service';
import { Controller, Post, Req } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { checkCovered } from '../access/task-scope.js';
import { errorResource, userError } from '../http/errors.js';
import { Accepts, Id, Input, parametersOf, parseParameters } from '../http/input.js';
import { LaunchArguments, LaunchProperties } from '../http/launch-parameters.js';
import { Hal, Linker } from '../http/links.js';
import { executionPath } from './resources.js';

const MOST_LAUNCHES = 10_000;

const { name, args, deploymentProps, ...options } = LaunchRequestSchema.shape;
const Launching = z.object({
  name,
  ...options,
  properties: LaunchProperties.optional(),
  arguments: LaunchArguments.optional(),
});
const Relaunching = z.object({ id: Id, ...options });

@Controller('tasks/executions')
export class LaunchController {
  constructor(
    private readonly launches: Launches,
    private readonly resources: Resources,
  ) {}

  @Post('launch')
  @Accepts({
    json: z.union([LaunchRequestSchema, z.array(LaunchRequestSchema)]),
    parameters: Launching,
  })
  @Requires('DEPLOY', { tasks: 'filtered' })
  async launch(
    @Req() request: FastifyRequest,
    @Who() who: Principal,
    @Linker() hal: Hal,
  ): Promise<LaunchReceipt | (LaunchReceipt | { error: ErrorResource })[]> {
    if (!Array.isArray(request.body))
      return linked(await this.one(requestOf(request), request, who), hal);
    // One that is malformed refuses all. After that, each is accepted or refused by itself.
    const launches = parseAll(request.body).map((each) =>
      this.one(each, request, who).then(
        (receipt) => linked(receipt, hal),
        (error: unknown) => ({ error: errorResource(userError(error, this.resources.log)) }),
      ),
    );
    return Promise.all(launches);
  }

  @Post()
  @Accepts({ json: LaunchRequestSchema, parameters: Launching })
  @Requires('DEPLOY', { tasks: 'filtered' })
  async launchForId(@Req() request: FastifyRequest, @Who() who: Principal): Promise<number> {
    return (await this.one(requestOf(request), request, who)).executionId;
  }

  @Post(':id/relaunch')
  @Requires('DEPLOY', { tasks: { execution: 'id' } })
  async relaunch(
    @Input(Relaunching) { id, ...request }: z.output<typeof Relaunching>,
    @Who() caller: Principal,
    @Linker() hal: Hal,
  ): Promise<LaunchReceipt> {
    return linked(
      await this.launches.repeat(id, { request: refusingByDefault(request), caller }),
      hal,
    );
  }

  private async one(
    request: LaunchRequest,
    { headers }: FastifyRequest,
    caller: Principal,
  ): Promise<LaunchReceipt> {
    checkCovered(caller, request.name);
    const env = callerTrace(this.resources.settings, headers.traceparent);
    return this.launches.launch({ request: refusingByDefault(request), caller, env });
  }
}

function refusingByDefault<Request extends Pick<LaunchRequest, 'whenFull'>>(
  request: Request,
): Request {
  return { ...request, whenFull: request.whenFull ?? 'refuse' };
}

function requestOf(request: FastifyRequest): LaunchRequest {
  const { body, headers } = request;
  if (body !== undefined && /json/i.test(headers['content-type'] ?? '')) {
    return parseLaunchRequest(
      body?.constructor === Object ? { ...(request.query as object), ...body } : body,
    );
  }
  const {
    properties,
    arguments: list,
    ...rest
  } = parseParameters(Launching, parametersOf(request));
  return { ...rest, deploymentProps: properties, args: list };
}

function parseAll(requests: unknown[]): LaunchRequest[] {
  if (requests.length <= MOST_LAUNCHES)
    return requests.map((each, index) => parseLaunchRequest(each, `Launch request ${index + 1}`));
  throw new MillraceError('REQUEST_TOO_LARGE', {
    kind: 'too-large',
    message: `The request holds ${requests.length} launches, and the limit is ${MOST_LAUNCHES}.`,
    remedy: 'Send them in several requests.',
  });
}

function linked(receipt: LaunchReceipt, hal: Hal): LaunchReceipt {
  const _links = hal.links({ self: executionPath(receipt.executionId, receipt.schemaTarget) });
  return Object.assign(receipt, { _links });
}
