import { chmodSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describeError } from '@millrace/contracts';
import type { Order } from './order.js';
import type { Runtime } from './runtime.js';

const RESULT_VARIABLES = ['MILLRACE_EXIT_MESSAGE_FILE', 'MILLRACE_OUTPUTS_FILE'];
/** A line of a variables file ends at a line break, and Go reads at most 64 KiB of one. */
const LONGEST_LINE = 60_000;
/** What would steer the runtime's own command, were it in that command's environment. */
const RUNTIME_VARIABLE =
  /^(PATH|HOME|TMPDIR|GO[A-Z]+|GCONV_PATH|\w+_PROXY|_?(LD|DYLD|DOCKER|PODMAN|CONTAINERS?|BUILDAH|STORAGE|REGISTRY|REGISTRIES|XDG|DBUS|SSH|SSL|BASH)_\w*)$/i;

interface ImageConfig {
  Entrypoint?: string[] | null;
  Cmd?: string[] | null;
}

/** Resolves to what the image would run. */
export async function fetchImage({ image, pull }: Order, runtime: Runtime): Promise<string[]> {
  const inspect = (): Promise<ImageConfig> => runtime.inspect('image', image, 'Config');
  try {
    let config = pull === 'missing' ? await inspect().catch(() => undefined) : undefined;
    if (!config && pull !== 'never') await runtime.call(['pull', '--quiet', '--', image]);
    config ??= await inspect();
    return [...(config.Entrypoint ?? []), ...(config.Cmd ?? [])];
  } catch (cause) {
    throw new Error(`The image ${image} could not be pulled: ${describeError(cause)}.`, { cause });
  }
}

/**
 * Arguments follow the image's whole command. If they replaced its CMD, as they do by default,
 * whoever may launch the task could choose the program.
 */
export async function createContainer(
  order: Order,
  imageCommand: string[],
  runtime: Runtime,
): Promise<void> {
  const [program, ...rest] = order.command ?? imageCommand;
  if (!program) {
    throw new Error(
      `The image ${order.image} has no ENTRYPOINT or CMD. Set the deployer property local.docker.containerCommand.`,
    );
  }
  const { mounts, paths } = resultMounts();
  const variables = Object.entries({ ...order.env, ...paths });
  const awkward = variables.filter(
    ([, value]) => /[\r\n]/.test(value) || Buffer.byteLength(value) > LONGEST_LINE,
  );
  const clash = awkward.find(([name]) => RUNTIME_VARIABLE.test(name));
  if (clash) throw new Error(`The variable ${clash[0]} must be one line of at most 60 kB.`);

  const file = join(order.folder, 'variables');
  const lines = variables.filter((each) => !awkward.includes(each)).map((each) => each.join('='));
  writeFileSync(file, lines.join('\n'), { mode: 0o600 });
  try {
    await runtime.call(
      [
        ...['create', `--name=${order.name}`, '--pull=never', ...order.options, ...mounts],
        ...[`--env-file=${file}`, ...awkward.map(([name]) => `--env=${name}`)],
        ...[`--entrypoint=${program}`, '--', order.image, ...rest, ...order.args],
      ],
      Object.fromEntries(awkward),
    );
  } catch (cause) {
    throw new Error(`The container could not be created: ${describeError(cause)}.`, { cause });
  } finally {
    rmSync(file);
  }
}

/** The supervisor's own files, each mounted alone, so that a container cannot swap one for a link. */
function resultMounts(): { mounts: string[]; paths: Record<string, string> } {
  const mounts: string[] = [];
  const paths: Record<string, string> = {};
  for (const name of RESULT_VARIABLES) {
    const file = String(process.env[name]);
    writeFileSync(file, '');
    // The image chooses its user. The file's folder keeps this machine's users out.
    chmodSync(file, 0o666);
    paths[name] = `/millrace/${basename(file)}`;
    mounts.push(`--volume=${file}:${paths[name]}:z`);
  }
  return { mounts, paths };
}
