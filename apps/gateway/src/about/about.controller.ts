import { hostname, release } from 'node:os';
import { MillraceError } from '@millrace/contracts';
import { Resources } from '@millrace/service';
import { Controller, Get, Param } from '@nestjs/common';
import { type Principal, Requires, Who } from '../access/rules.js';
import { Hal, Linker } from '../http/links.js';

/** SCDF's client chooses its endpoints by this. */
const SCDF_VERSION = '2.11.5';

const SCHEMA_TARGETS = [
  {
    name: 'boot2',
    schemaVersion: '2',
    taskPrefix: 'TASK_',
    batchPrefix: 'BATCH_',
    datasource: null,
  },
  {
    name: 'boot3',
    schemaVersion: '3',
    taskPrefix: 'BOOT3_TASK_',
    batchPrefix: 'BOOT3_BATCH_',
    datasource: null,
  },
];

/** What a client asks while it connects. */
@Controller()
export class AboutController {
  constructor(private readonly resources: Resources) {}

  @Get('about')
  @Requires('VIEW', { tasks: 'none' })
  about(@Who() principal: Principal, @Linker() hal: Hal): object {
    const { settings, version } = this.resources;
    const ours = (name: string): object => ({ name, version });
    const runtime = {
      deployerImplementationVersion: version,
      deployerName: 'Millrace',
      deployerSpiVersion: version,
      javaVersion: null,
      springBootVersion: null,
      springVersion: null,
      platformApiVersion: process.version,
      platformClientVersion: process.version,
      platformHostVersion: release(),
      platformSpecificInfo: { host: hostname() },
      platformType: 'Local',
    };
    const about = {
      featureInfo: {
        analyticsEnabled: true,
        streamsEnabled: true,
        tasksEnabled: true,
        schedulesEnabled: settings.schedulesEnabled,
        monitoringDashboardType: 'NONE',
      },
      versionInfo: {
        implementation: ours('Millrace'),
        core: { name: 'Spring Cloud Data Flow API', version: SCDF_VERSION },
        dashboard: ours('Millrace'),
        shell: ours('millrace'),
      },
      securityInfo: this.securityOf(principal),
      runtimeEnvironment: {
        appDeployer: runtime,
        taskLaunchers: settings.platforms.map(() => runtime),
      },
      monitoringDashboardInfo: {
        url: '',
        refreshInterval: 15,
        dashboardType: 'NONE',
        source: 'default-scdf-source',
      },
      gitAndBuildInfo: {},
    };
    return hal.withSelf(about, 'about');
  }

  /** SCDF's deployments probe it without a login, and such a caller does not learn the version. */
  @Get('management/info')
  @Requires('none')
  info(@Who() principal: Principal | undefined): { app: { name: string; version?: string } } {
    return { app: { name: 'Millrace', ...(principal && { version: this.resources.version }) } };
  }

  @Get('security/info')
  @Requires('none')
  security(@Who() principal: Principal | undefined, @Linker() hal: Hal): object {
    return hal.withSelf(this.securityOf(principal), 'security', 'info');
  }

  @Get('schema/versions')
  @Requires('VIEW', { tasks: 'none' })
  schemaVersions(): object {
    return {
      defaultSchemaVersion: '2',
      versions: SCHEMA_TARGETS.map(({ schemaVersion }) => schemaVersion),
    };
  }

  @Get('schema/targets')
  @Requires('VIEW', { tasks: 'none' })
  schemaTargets(@Linker() hal: Hal): object {
    const schemas = SCHEMA_TARGETS.map(({ name }) => this.schemaTarget(name, hal));
    return hal.withSelf({ defaultSchemaTarget: 'boot2', schemas }, 'schema', 'targets');
  }

  @Get('schema/targets/:name')
  @Requires('VIEW', { tasks: 'none' })
  schemaTarget(@Param('name') name: string, @Linker() hal: Hal): object {
    const target = SCHEMA_TARGETS.find((each) => each.name === name);
    if (target) return hal.withSelf(target, 'schema', 'targets', name);
    throw new MillraceError('NO_SUCH_SCHEMA_TARGET', {
      kind: 'not-found',
      message: `There is no schema target "${name}".`,
      remedy: 'Use boot2 or boot3.',
    });
  }

  private securityOf(principal: Principal | undefined): object {
    const user = principal?.name ? principal : undefined;
    return {
      authenticationEnabled: this.resources.settings.auth,
      identityProvider: this.resources.settings.oidcIssuer !== undefined,
      authenticated: user !== undefined,
      username: user?.name ?? null,
      roles: user?.roles.map((role) => `ROLE_${role}`) ?? [],
    };
  }
}
