import { plainLinks, type Subject } from '../subject.js';
import { AuditController } from './audit.controller.js';

export const audit: Subject = {
  controllers: [AuditController],
  links: plainLinks('audit-records'),
};
