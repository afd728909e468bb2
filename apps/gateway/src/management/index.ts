import type { Subject } from '../subject.js';
import { MetricsController } from './metrics.controller.js';

export const management: Subject = { controllers: [MetricsController] };
