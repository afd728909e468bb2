import type { V1Container, V1Job, V1Pod } from '@kubernetes/client-node';
import { RESULT_SIZE_LIMIT } from '../local/supervisor/results.js';
import type { ContainerSpec } from '../platform.js';
import { keyOf, labelValue, LABELS, objectName, OUTPUTS_CONTAINER } from './names.js';
import type { PodOptions } from './options.js';
import { SILENT_NODE_MS } from './pod-status.js';
import { podTemplate } from './pod-template.js';

/** Keeps a Pod, and so its name and its last status, until its result is stored. */
export const FINALIZER = 'millrace.task/result';
/** Keeps a Pod from running until its Secret exists and the store has confirmed the attempt. */
export const GATE = 'millrace/launch';

export const ANNOTATIONS = {
  limits: 'millrace/limits',
  /** Why a launcher deleted it. */
  interruption: 'millrace/interruption',
};

/** What a launcher that adopts the Pod must know. */
export interface Limits {
  startTimeoutMs: number;
  silentNodeMs: number;
  timeoutMs: number | null;
  outputLimit: number;
  /** Its Job has a time to live, and is left to that. */
  keep: boolean;
}

const START_TIMEOUT_MS = 15 * 60_000;
const OUTPUTS_IMAGE = 'busybox:1.37';
const OUTPUTS_FOLDER = '/var/run/millrace';
const EXIT_MESSAGE_FILE = '/dev/termination-log';

/**
 * A container has one termination message, which is the exit message. So a sidecar, which the
 * kubelet stops after the task, prints the outputs, and says in its own message whether there are any.
 */
const OUTPUTS_SCRIPT = `report() {
  if [ ! -s "$OUTPUTS" ]; then printf none > "$MESSAGE"
  elif head -c ${RESULT_SIZE_LIMIT + 1} "$OUTPUTS"; then printf some > "$MESSAGE"; fi
  exit 0
}
trap report TERM
while :; do sleep 3600 & wait; done`;

export interface TaskObjects {
  name: string;
  pod: V1Pod;
  job: V1Job | undefined;
  secretData: Record<string, string>;
  limits: Limits;
}

export function taskObjects(task: ContainerSpec, options: PodOptions, owner: string): TaskObjects {
  const key = keyOf(task);
  const name = objectName(task.taskName, key, owner);
  const { outputsImage = OUTPUTS_IMAGE, createJob = false, ttlSecondsAfterFinished } = options;
  const collects = outputsImage !== 'none';
  const env = {
    ...task.env,
    MILLRACE_EXIT_MESSAGE_FILE: EXIT_MESSAGE_FILE,
    MILLRACE_OUTPUTS_FILE: collects ? `${OUTPUTS_FOLDER}/outputs` : '/dev/null',
  };
  const { spec, secretData } = podTemplate({ ...task, env }, options, name);
  const limits: Limits = {
    startTimeoutMs: options.startTimeout ?? START_TIMEOUT_MS,
    silentNodeMs: options.silentNodeTimeout ?? SILENT_NODE_MS,
    timeoutMs: task.timeoutMs,
    outputLimit: task.outputLimit,
    keep: createJob && ttlSecondsAfterFinished !== undefined,
  };

  // As sidecars they end with the task, where plain containers would keep its Pod running.
  const sidecars = [...(options.additionalContainers ?? [])];
  if (collects) {
    const [main] = spec.containers;
    const mount = { name: OUTPUTS_CONTAINER, mountPath: OUTPUTS_FOLDER };
    spec.volumes = [...(spec.volumes ?? []), { name: mount.name, emptyDir: {} }];
    main.volumeMounts = [...(main.volumeMounts ?? []), mount];
    sidecars.push({
      ...outputsContainer(outputsImage),
      volumeMounts: [{ ...mount, readOnly: true }],
    });
  }
  spec.initContainers.push(...sidecars.map((each) => ({ ...each, restartPolicy: 'Always' })));

  const labels = {
    ...options.deploymentLabels,
    'app.kubernetes.io/managed-by': 'millrace',
    'task-name': labelValue(task.taskName),
    'millrace/execution': String(task.executionId),
    [LABELS.owner]: owner,
    [LABELS.key]: key,
  };
  const template = {
    metadata: {
      labels,
      annotations: { ...options.podAnnotations, [ANNOTATIONS.limits]: JSON.stringify(limits) },
      finalizers: [FINALIZER],
    },
    spec: {
      ...spec,
      restartPolicy: 'Never',
      serviceAccountName: options.taskServiceAccountName,
      schedulingGates: [{ name: GATE }],
      // For when no launcher is there to keep the time. The kubelet counts the start too.
      activeDeadlineSeconds:
        task.timeoutMs === null
          ? undefined
          : Math.ceil((task.timeoutMs + limits.startTimeoutMs) / 1000),
    },
  };
  const job: V1Job = {
    metadata: { name, labels, annotations: options.jobAnnotations },
    // Retries are Millrace's attempts, so the Job makes one Pod only.
    spec: { template, backoffLimit: 0, podReplacementPolicy: 'Failed', ttlSecondsAfterFinished },
  };
  return {
    name,
    pod: { ...template, metadata: { ...template.metadata, name } },
    job: createJob ? job : undefined,
    secretData,
    limits,
  };
}

function outputsContainer(image: string): V1Container {
  const amounts = { cpu: '10m', memory: '16Mi' };
  return {
    name: OUTPUTS_CONTAINER,
    image,
    imagePullPolicy: 'IfNotPresent',
    command: ['sh', '-c', OUTPUTS_SCRIPT],
    env: [
      { name: 'OUTPUTS', value: `${OUTPUTS_FOLDER}/outputs` },
      { name: 'MESSAGE', value: EXIT_MESSAGE_FILE },
    ],
    // With these it passes quotas and the restricted Pod Security Standard.
    resources: { requests: amounts, limits: { cpu: '200m', memory: '32Mi' } },
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 65534,
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
    },
  };
}
