import type { Command } from 'commander';

export function addLockCommands(millrace: Command): void {
  void millrace;
}
