import { MillraceError } from '@millrace/contracts';
import { DslError, graphToText, parseTask, type TaskGraph, toGraph } from '@millrace/dsl';
import { Body, Controller, HttpCode, Post } from '@nestjs/common';
import { z } from 'zod';
import { Requires } from '../access/rules.js';
import { Input } from '../http/input.js';

const Parsing = z.object({ name: z.string().default('unnamed'), dsl: z.string().default('') });

interface Conversion {
  graph: TaskGraph | null;
  dsl: string | null;
  errors: { message: string; position: number }[];
}

@Controller('tools')
export class ToolsController {
  @Post('parseTaskTextToGraph')
  @HttpCode(200)
  @Requires('VIEW', { tasks: 'none' })
  parse(@Input(Parsing) { name, dsl }: z.output<typeof Parsing>): Conversion {
    return converted(() => ({ graph: toGraph(parseTask(name, dsl)) }));
  }

  @Post('convertTaskGraphToText')
  @HttpCode(200)
  @Requires('VIEW', { tasks: 'none' })
  print(@Body() graph: unknown): Conversion {
    return converted(() => ({ dsl: graphToText(graph) }));
  }
}

/** An editor asks at each keystroke, so a mistake is an answer and not a failure. */
function converted(convert: () => Partial<Conversion>): Conversion {
  const nothing = { graph: null, dsl: null, errors: [] };
  try {
    return { ...nothing, ...convert() };
  } catch (error) {
    if (!(error instanceof MillraceError)) throw error;
    const errors =
      error instanceof DslError ? [...error.problems] : [{ message: error.message, position: 0 }];
    return { ...nothing, errors };
  }
}
