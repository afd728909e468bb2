import { execFileSync } from 'node:child_process';
import { SERVICE_NAMES } from '@millrace/contracts';
import { installDockerCompose } from '@millrace/testing';

let compose: string;
beforeAll(async () => void (compose = await installDockerCompose()), 600_000);

it.each([
  ['rabbitmq', /^amqp:.*@rabbitmq$/],
  ['kafka', /^kafka:\/\/kafka:/],
])(
  'docker-compose accepts the profile %s, which runs every service on that broker',
  (profile, url) => {
    const config = execFileSync(compose, ['--profile', profile, 'config', '--format', 'json']);
    const { postgres, [profile]: broker, ...ours } = JSON.parse(config.toString()).services;
    const services = Object.values<{ command: string[]; environment: object; ports?: object[] }>(
      ours,
    );

    expect(services.map(({ command }) => command.join(' ')).sort()).toEqual(
      [...SERVICE_NAMES, 'launcher'].map((name) => `serve ${name}`).sort(),
    );
    for (const { environment } of services)
      expect(environment).toMatchObject({ MILLRACE_BROKER_URL: expect.stringMatching(url) });
    expect([postgres, broker, ...services].flatMap(({ ports = [] }) => ports)).toMatchObject([
      { host_ip: '127.0.0.1' },
      { host_ip: '127.0.0.1' },
    ]);
  },
);
