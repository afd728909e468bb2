import { relaxed } from '@millrace/launch';
import { z } from 'zod';

const Manifest = z.object({
  taskDeploymentRequest: z.object({
    deploymentProperties: z.record(z.string(), z.string()).nullish(),
  }),
});

/** The ends of the keys that SCDF adds to a launch by itself, in their relaxed spelling. */
const SCDF_OWN = [
  'spring.cloud.task.initializeenabled',
  'spring.cloud.task.tableprefix',
  'spring.cloud.task.schematarget',
  'spring.batch.jdbc.tableprefix',
  'spring.cloud.deployer.bootversion',
  'spring.cloud.deployer.local.javahomepath.2',
  'spring.cloud.deployer.local.javahomepath.3',
  'dataflowserveraccesstoken',
];
const FOR_A_STEP = /^app\.composed-task-runner\.composed-task-app-properties\.(base64_)?(.*)$/s;

/** The properties that SCDF's next launch would take from a manifest, as a user would write them. */
export function carriedProperties(manifestJson: string): Record<string, string> {
  const { deploymentProperties } = Manifest.parse(JSON.parse(manifestJson)).taskDeploymentRequest;
  const written = Object.entries(deploymentProperties ?? {})
    .map(([key, value]) => [unwrapped(key), value] as const)
    .filter(([key]) => !SCDF_OWN.some((end) => relaxed(key).endsWith(end)))
    .map(([key, value]) => [key.replace(/^spring\.cloud\.deployer\./, 'deployer.*.'), value]);
  return Object.fromEntries(written.sort()) as Record<string, string>;
}

/** SCDF hands a step's property to its runner inside another key, which it may encode. */
function unwrapped(key: string): string {
  const [, encoded, inner = key] = FOR_A_STEP.exec(key) ?? [];
  return encoded ? Buffer.from(inner, 'base64').toString() : inner;
}
