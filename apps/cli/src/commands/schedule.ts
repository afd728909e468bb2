import type { Command } from 'commander';

export function addScheduleCommands(task: Command): void {
  void task;
}
