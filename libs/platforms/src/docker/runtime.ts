import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

/** The `docker` or `podman` command, of which only what both understand is used. */
export class Runtime {
  constructor(
    readonly command: string,
    private readonly cwd?: string,
  ) {}

  /** Resolves to what the command printed, and rejects with its complaint. */
  async call(args: string[], env: Record<string, string> = {}): Promise<string> {
    // A group of its own, or the signal that asks a task to stop would end the command too.
    const child = spawn(this.command, args, {
      cwd: this.cwd,
      env: { ...process.env, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
      detached: true,
    });
    const [[code], printed, complaint] = await Promise.all([
      once(child, 'close'),
      text(child.stdout),
      text(child.stderr),
    ]);
    if (code === 0) return printed;
    throw new Error(lastWords(complaint) || `${this.command} ${args[0]} ended with ${code}`);
  }

  async inspect<T>(kind: 'image' | 'container', name: string, field: string): Promise<T> {
    const format = `--format={{json .${field}}}`;
    return JSON.parse(await this.call([kind, 'inspect', format, '--', name])) as T;
  }

  /** Kills the container if it runs. That there is none is no error. */
  async remove(name: string): Promise<void> {
    // Podman would give a running container its grace period first.
    await this.call(['kill', name]).catch(() => undefined);
    await this.call(['rm', '--force', '--volumes', name]);
  }
}

/** Progress and warnings come before the error. */
export function lastWords(complaint: string): string {
  const lines = complaint.trim().split('\n');
  const line = lines.findLast((each) => /^error/i.test(each)) ?? lines.at(-1) ?? '';
  return line.replace(/^Error( response from daemon)?: /, '').replace(/\.$/, '');
}
