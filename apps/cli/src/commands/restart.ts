import type { Command } from 'commander';

export function addRestartCommand(execution: Command): void {
  void execution;
}
