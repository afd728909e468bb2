import { plainLinks, type Subject } from '../subject.js';
import { RunnerOptionsController } from './runner-options.controller.js';
import { RunsController } from './runs.controller.js';
import { ToolsController } from './tools.controller.js';

export const composed: Subject = {
  controllers: [RunnerOptionsController, RunsController, ToolsController],
  links: plainLinks('tools/parseTaskTextToGraph', 'tools/convertTaskGraphToText'),
};
