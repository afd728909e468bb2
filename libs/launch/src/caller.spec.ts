import { checkLaunchOnly } from './caller.js';

const setting = (key) => () => checkLaunchOnly({ name: null, mayDefine: false }, { [key]: '1' });

describe('a caller who may only launch', () => {
  it.each([
    'data-source',
    'interval',
    'groupId',
    'lock-type',
    'context.batchSize',
    'load.context.day',
    'kubernetes.limits.memory',
  ])('may set %s', (key) => expect(setting(`deployer.app.${key}`)).not.toThrow());

  it.each([
    'ready-check',
    'ready-check-database',
    'classpath-prefix',
    'module-path',
    'launcher-labels',
    'context.readyCheck',
    'context.local.javaOpts',
    'kubernetes.containerCommand',
    'kubernetes.environmentVariables',
    'kubernetes.taskServiceAccountName',
    'kubernetes.secretRefs',
    'kubernetes.volumes[0].hostPath.type',
    'load.Kubernetes.podSecurityContext.seccompProfile.type',
    'kubernetes.podAnnotations.context.inject',
    'context.kubernetes[volumes]',
    'cloudfoundry.env.timeout',
  ])('may not set %s', (key) =>
    expect(setting(`deployer.app.${key}`)).toThrow('changes how the program is run'),
  );
});
