import { MillraceError } from '@millrace/contracts';
import { Resources } from '@millrace/service';
import { type CanActivate, Injectable } from '@nestjs/common';

export function schedulesDisabled(): MillraceError {
  return new MillraceError('SCHEDULES_DISABLED', {
    kind: 'not-found',
    message: 'Schedules are switched off on this server.',
    remedy: 'Start it with the setting schedules-enabled set to true.',
  });
}

@Injectable()
export class SchedulesEnabled implements CanActivate {
  constructor(private readonly resources: Resources) {}

  canActivate(): boolean {
    if (!this.resources.settings.schedulesEnabled) throw schedulesDisabled();
    return true;
  }
}
