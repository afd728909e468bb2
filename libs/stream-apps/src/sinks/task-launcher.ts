import { MillraceError, PLATFORM_NAME_PROPERTY } from '@millrace/contracts';
import { parseLaunchRequest } from '@millrace/contracts/schemas';
import type { BuiltInApp } from '../app.js';
import { toStructure } from '../expression/values.js';
import { MESSAGE_ID, stableId } from '../message.js';

export const taskLauncher: BuiltInApp = (options) => {
  const platform = options.optional('platform-name');
  return ({ name, launch, log }) => ({
    async handle({ payload, headers }) {
      const request = parseLaunchRequest(toStructure(payload));
      const named = request.deploymentProps?.[PLATFORM_NAME_PROPERTY] ?? platform;
      if (platform !== undefined && named !== platform) {
        const message = `The request is for the platform ${named}, and this sink launches on ${platform}.`;
        throw new MillraceError('INVALID_LAUNCH', { kind: 'invalid', message });
      }
      // An app that copies headers may make several requests of one message, so the request counts too.
      const id = headers[MESSAGE_ID];
      const { executionId, duplicate } = await launch({
        ...request,
        deploymentProps: {
          ...request.deploymentProps,
          ...(named && { [PLATFORM_NAME_PROPERTY]: named }),
        },
        idempotencyKey: request.idempotencyKey ?? (id && stableId(name, id, request)),
        whenFull: 'queue',
      });
      log(
        `${duplicate ? 'Already launched' : 'Launched'} ${request.name} as execution ${executionId}`,
      );
      return [];
    },
  });
};
