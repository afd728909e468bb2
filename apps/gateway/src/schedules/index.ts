import { FiringStarter, Schedules } from '@millrace/schedules';
import { plainLinks, type Subject } from '../subject.js';
import { FiringsController } from './firings.controller.js';
import { SchedulesController } from './schedules.controller.js';

export const schedules: Subject = {
  controllers: [FiringsController, SchedulesController],
  providers: [FiringStarter, Schedules],
  links: {
    ...plainLinks('tasks/schedules'),
    'tasks/schedules/instances': '/tasks/schedules/instances/{taskDefinitionName}',
  },
};
