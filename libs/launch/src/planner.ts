import {
  MillraceError,
  type Plan,
  PLATFORM_NAME_PROPERTY,
  type SourcedProperties,
} from '@millrace/contracts';
import { parseTask, stepLabel } from '@millrace/dsl';
import { Resources } from '@millrace/service';
import type { PlatformSettings } from '@millrace/settings';
import { findLatestLaunch, type LaunchableDefinition, type NewExecution } from '@millrace/store';
import { Injectable } from '@nestjs/common';
import { checkFits } from './admission/check-fits.js';
import { checkLaunchOnly } from './caller.js';
import { checkKeepsCommand, checkNames, checkReadyCheck } from './container-checks.js';
import { invalidLaunch } from './errors.js';
import { type LaunchOrder, newExecution } from './new-execution.js';
import { planProcess } from './plan-process.js';
import { checkPlatform } from './platform-checks.js';
import { graphPolicyOf, isGraphKey } from './policy.js';
import {
  addressedTo,
  checkPropertyKeys,
  type Layer,
  merge,
  relaxed,
  unaddressed,
} from './properties.js';

export interface Planned {
  execution: NewExecution;
  warnings: string[];
}

/** Resolves a launch into a plan. It changes nothing, so it also serves to check one in advance. */
@Injectable()
export class Planner {
  constructor(private readonly resources: Resources) {}

  async plan(order: LaunchOrder, definition: LaunchableDefinition): Promise<Planned> {
    const { settings, artifacts } = this.resources;
    const own = order.request.deploymentProps ?? {};
    checkPropertyKeys(own);
    checkLaunchOnly(order.caller, own);
    // A step's parent has already carried its properties over.
    const carriesOver = settings.carryOverProperties && order.parentId === undefined;
    const carried = carriesOver ? await this.lastProperties(definition.name) : {};
    const launchProperties = { ...carried, ...own };
    const platformName = { ...definition.properties, ...launchProperties }[PLATFORM_NAME_PROPERTY];
    const platform = this.platform(platformName);
    if (own[PLATFORM_NAME_PROPERTY] && !order.caller.mayDefine)
      this.checkSameUser(platform, definition.properties[PLATFORM_NAME_PROPERTY]);
    const warnings =
      platformName && platformName !== platform.name
        ? [`There is no platform "${platformName}", so the only one was used.`]
        : [];

    const args = order.request.args ?? [];
    const { placeholders, env } = order;
    const common = { revision: definition.revision, args, launchProperties, placeholders, env };
    const planned = async (plan: Plan): Promise<Planned> => ({
      execution: await this.executionOf(order, plan, platform),
      warnings,
    });
    const layers: Layer[] = [
      { source: 'saved', properties: definition.properties },
      { source: 'carried-over', properties: carried },
      { source: 'launch', properties: own },
    ];
    const app =
      definition.appName === null ? undefined : parseTask(definition.name, definition.dsl).apps[0];
    if (!app) {
      const { dsl, properties: savedProperties } = definition;
      const unused = namingNoStep(definition, { ...savedProperties, ...launchProperties });
      warnings.push(
        ...unused.map((key) => `The property ${key} was not used: it names no step's label.`),
      );
      return planned({
        ...common,
        kind: 'graph',
        dsl,
        savedProperties,
        mayDefine: order.caller.mayDefine,
        policy: graphPolicyOf(ofGraph(definition.name, layers), placeholders ?? {}),
      });
    }

    const { process, unused } = await planProcess(
      {
        taskName: definition.name,
        app,
        appVersions: definition.appVersions,
        args,
        layers,
        commonProperties: settings.commonProperties,
        platformProperties: platform.deployerProperties,
        platformType: platform.type,
        placeholders,
      },
      artifacts,
    );
    warnings.push(
      ...unused.map(
        (key) => `The property ${key} was not used: this task's app is "${app.label ?? app.name}".`,
      ),
    );
    return planned({ ...common, ...process });
  }

  /** The row for a plan, once it is known that some launcher could start it. */
  async executionOf(
    order: LaunchOrder,
    plan: Plan,
    platform: PlatformSettings,
  ): Promise<NewExecution> {
    const execution = newExecution(order, plan, platform);
    if (platform.type !== 'local') await checkNames(execution.name, plan, platform);
    if (plan.kind === 'process') {
      if (!order.caller.mayDefine && order.request.args) checkKeepsCommand(plan, platform);
      checkReadyCheck(plan, platform);
      await checkPlatform(this.resources, execution.name, plan, platform);
    }
    if (execution.capacity ?? execution.launcherLabels)
      await checkFits(this.resources.database.pool, execution, platform);
    return execution;
  }

  /** As in SCDF, the name does not matter where there is only one platform. */
  platform(name: string | null | undefined): PlatformSettings {
    const { platforms } = this.resources.settings;
    const found =
      platforms.length === 1
        ? platforms[0]
        : platforms.find((each) => each.name === (name || 'default'));
    if (found) return found;
    throw invalidLaunch(
      `No Launcher found for the platform named '${name || 'default'}'.`,
      `Choose one with --platformName: ${platforms.map((each) => each.name).join(', ')}.`,
    );
  }

  /** Choosing a platform must not be a way to run a task with other rights. */
  checkSameUser(chosen: PlatformSettings, usualName = 'default'): void {
    const { platforms } = this.resources.settings;
    const usual = platforms.find(({ name }) => name === usualName);
    // A cluster's account has a namespace, a service account and secrets of its own.
    const hasSameRights = (other: PlatformSettings): boolean =>
      other === chosen ||
      (other.type === 'local' && chosen.type === 'local' && other.user === chosen.user);
    if ((usual ? [usual] : platforms).every(hasSameRights)) return;
    throw new MillraceError('LAUNCH_PROPERTY_FORBIDDEN', {
      kind: 'forbidden',
      message: `The platform "${chosen.name}" runs tasks as another user, which a caller who may only launch cannot choose.`,
      remedy: `Save it with the definition, as the property ${PLATFORM_NAME_PROPERTY}.`,
    });
  }

  private async lastProperties(name: string): Promise<Record<string, string>> {
    return (
      (await findLatestLaunch(this.resources.database.pool, name))?.plan?.launchProperties ?? {}
    );
  }
}

/** The deployer properties of a composed task itself. `*` addresses its steps. */
function ofGraph(name: string, layers: Layer[]): SourcedProperties {
  const own = layers.map(({ source, properties }) => ({
    source,
    properties: addressedTo('deployer', ['composed-task-runner', name], properties),
  }));
  return merge(own, relaxed);
}

function namingNoStep(
  { name, dsl }: LaunchableDefinition,
  properties: Record<string, string>,
): string[] {
  if (Object.keys(properties).length === 0) return [];
  const labels = parseTask(name, dsl).apps.map(stepLabel);
  const targets = [
    '*',
    'composed-task-runner',
    ...labels.flatMap((label) => [label, `${name}.${label}`]),
  ];
  const versions = new Set(labels.map((label) => `version.${name}-${label}`));
  const own = `deployer.${name}.`;
  const isOwn = (key: string): boolean => key.startsWith(own) && isGraphKey(key.slice(own.length));
  return unaddressed(targets, properties).filter((key) => !versions.has(key) && !isOwn(key));
}
