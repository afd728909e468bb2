import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cp, mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { eventually } from '../eventually.js';
import { freePorts } from './broker-process.js';
import { installOnce, unpackDebian } from './install.js';
import { run } from './programs.js';

const PACKAGES = ['podman', 'runc', 'catatonit', 'docker-registry', 'busybox-static'];
const WANTED =
  /^(podman|conmon|runc|catatonit|docker-registry|busybox|golang|containernetworking|libgpg|libassuan|libsubid|libdevmapper|libseccomp|libglib|libudev)/;

export interface Podman {
  /** Runs Podman with a store and settings of its own, in which no name leads to a public registry. */
  command: string;
  call(...args: string[]): Promise<string>;
  /** Makes an image of BusyBox and further files. `changes` are lines such as `CMD ["date"]`. */
  build(name: string, changes?: string[], files?: Record<string, string>): Promise<void>;
  remove(): Promise<void>;
}

export interface ImageRegistry {
  host: string;
  stop(): Promise<void>;
}

function installContainerTools(): Promise<string> {
  return installOnce('podman', (folder) => unpackDebian(folder, PACKAGES, WANTED));
}

/** Debian's Podman. Running a container with it needs root. */
export async function setUpPodman(): Promise<Podman> {
  const root = await installContainerTools();
  const home = await mkdtemp(join(tmpdir(), 'podman-'));
  const config = join(home, '.config/containers');
  await mkdir(config, { recursive: true });
  await writeFile(join(config, 'containers.conf'), containersConf(root, home));
  await writeFile(join(config, 'policy.json'), '{"default":[{"type":"insecureAcceptAnything"}]}');
  await writeFile(join(config, 'auth.json'), '{}');
  await writeFile(
    join(config, 'registries.conf'),
    '[[registry]]\nlocation = "127.0.0.1"\ninsecure = true\n',
  );
  const wrap = async (program: string, options = ''): Promise<string> => {
    const script = `#!/bin/sh
export HOME='${home}' CONTAINERS_CONF='${config}/containers.conf' REGISTRY_AUTH_FILE='${config}/auth.json'
export CONTAINERS_REGISTRIES_CONF='${config}/registries.conf'
export LD_LIBRARY_PATH="$(echo '${root}'/usr/lib/*-linux-gnu '${root}'/lib/*-linux-gnu | tr ' ' :)"
exec '${root}/usr/bin/${program}' ${options} "$@"`;
    await writeFile(join(home, program), script, { mode: 0o755 });
    return join(home, program);
  };
  // The monitor calls Podman when a container ends, and would not pass these on.
  await wrap('conmon');
  const command = await wrap(
    'podman',
    `--root '${home}/store' --runroot '${home}/run' --storage-driver vfs`,
  );
  const call = (...args: string[]): Promise<string> => run(command, args);
  return {
    command,
    call,
    async build(name, changes = [], files = {}) {
      const image = await mkdtemp(join(home, 'image-'));
      const busybox = join(image, 'bin/busybox');
      await cp(join(root, 'bin/busybox'), busybox);
      const programs = (await run(busybox, ['--list'])).trim().split('\n');
      for (const each of programs.filter((program) => program !== 'busybox'))
        await symlink('busybox', join(image, 'bin', each));
      for (const [path, content] of Object.entries(files)) {
        await mkdir(dirname(join(image, path)), { recursive: true });
        await writeFile(join(image, path), content, { mode: 0o755 });
      }
      await run('tar', ['-C', image, '--mode=a+rX', '-cf', `${image}.tar`, '.']);
      await call('import', ...changes.map((change) => `--change=${change}`), `${image}.tar`, name);
    },
    async remove() {
      await call('rm', '--all', '--force', '--time=0');
      await rm(home, { recursive: true, maxRetries: 5 });
    },
  };
}

// The default limits ask for more than a test's process may have.
const containersConf = (root: string, home: string): string => `
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
seccomp_profile = "${root}/usr/share/containers/seccomp.json"
init_path = "${root}/usr/bin/catatonit"
log_driver = "k8s-file"
[network]
network_config_dir = "${home}/networks"
cni_plugin_dirs = ["${root}/usr/lib/cni"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
runtime = "runc"
conmon_path = ["${home}/conmon"]
tmp_dir = "${home}/tmp"
[engine.runtimes]
runc = ["${root}/usr/sbin/runc"]
`;

/** Debian's registry on loopback. Registries that are given one folder serve the same images. */
export async function startRegistry(folder: string, auth?: object): Promise<ImageRegistry> {
  const root = await installContainerTools();
  const { port } = await freePorts('port');
  const host = `127.0.0.1:${port}`;
  const config = join(folder, `${port}.yml`);
  const storage = { filesystem: { rootdirectory: join(folder, 'images') } };
  await writeFile(config, JSON.stringify({ version: '0.1', storage, http: { addr: host }, auth }));
  const child = spawn(join(root, 'usr/bin/docker-registry'), ['serve', config], {
    stdio: 'ignore',
    env: { OTEL_TRACES_EXPORTER: 'none' },
  });
  const exited = once(child, 'exit');
  await eventually(() => fetch(`http://${host}/`));
  return {
    host,
    async stop() {
      child.kill();
      await exited;
    },
  };
}
