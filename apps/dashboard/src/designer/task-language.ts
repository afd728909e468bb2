import {
  autocompletion,
  type CompletionContext,
  type CompletionResult,
} from '@codemirror/autocomplete';
import { type Diagnostic, linter } from '@codemirror/lint';
import type { Extension } from '@codemirror/state';
import { Decoration, MatchDecorator, ViewPlugin, type ViewUpdate } from '@codemirror/view';
import { DslError, isTerminal, parseTask } from '@millrace/dsl';
import { keyOf, optionsOf } from '../apps/options.js';

/** What the server's own parser would refuse, and apps that are not registered. */
export function problemsOf(text: string, apps: string[]): Diagnostic[] {
  if (!text.trim()) return [];
  const wordAt = (position: number, message: string): Diagnostic => {
    const from = Math.min(Math.max(position, 0), text.trimEnd().length - 1);
    const length = /^[\w$-]+/.exec(text.slice(from))?.[0].length ?? 1;
    return { from, to: from + length, severity: 'error', message };
  };
  try {
    const names = new Set(
      parseTask('task', text)
        .apps.filter((app) => !isTerminal(app))
        .map(({ name }) => name),
    );
    const words = [...text.matchAll(/[\w$-]+/g)];
    return [...names]
      .filter((name) => !apps.includes(name))
      .map((name) =>
        wordAt(
          words.find(([word]) => word === name)?.index ?? 0,
          `No task app named "${name}" is registered.`,
        ),
      );
  } catch (error) {
    if (!(error instanceof DslError)) throw error;
    return error.problems.map(({ position, message }) =>
      wordAt(position, message.replace(/^.*?\): /, '')),
    );
  }
}

const STRING = /'[^']*'|"[^"]*"/g;

async function complete(
  context: CompletionContext,
  apps: string[],
): Promise<CompletionResult | null> {
  const before = context.state.sliceDoc(0, context.pos).replace(STRING, '""');
  const typed = context.matchBefore(/[\w$.-]*/) ?? { from: context.pos, text: '' };
  const lead = before.slice(0, before.length - typed.text.length);
  const offer = (labels: string[], type: string): CompletionResult => ({
    from: typed.from,
    options: labels.map((label) => ({ label, type })),
  });

  if (/^[^']*'$/.test(lead)) return offer(['COMPLETED', 'FAILED'], 'constant');
  if (typed.text.startsWith('--')) {
    const step = lead.split(/&&|\|\||->|[<(;]/).at(-1) ?? '';
    const [, name = ''] = /^\s*(?:[\w$-]+:\s*)?([\w$-]+)/.exec(step) ?? [];
    // An app whose options cannot be read has no completions, which is no reason to interrupt typing.
    const options = await optionsOf({ type: 'task', name }).catch(() => []);
    return {
      from: typed.from,
      options: options.map((option) => ({
        label: `--${keyOf(option, options)}=`,
        type: 'property',
        info: option.description ?? undefined,
      })),
    };
  }
  if (!typed.text && !context.explicit) return null;
  if (/->\s*$/.test(lead)) return offer([...apps, '$END', '$FAIL'], 'function');
  return /(^|[&|<(;:])$/.test(lead.trimEnd()) ? offer(apps, 'function') : null;
}

const colours = new MatchDecorator({
  regexp: /('[^']*'|"[^"]*")|(&&|\|\||->|[<>])|(?<=\s)--[\w$.-]+/g,
  decoration: ([, string, symbol]) =>
    Decoration.mark({ class: string ? 'dsl-string' : symbol ? 'dsl-symbol' : 'dsl-option' }),
});

const colouring = ViewPlugin.define(
  (view) => ({
    marks: colours.createDeco(view),
    update(update: ViewUpdate) {
      this.marks = colours.updateDeco(update, this.marks);
    },
  }),
  { decorations: ({ marks }) => marks },
);

export function taskLanguage(apps: string[]): Extension {
  return [
    colouring,
    linter(({ state }) => problemsOf(state.doc.toString(), apps), { delay: 250 }),
    autocompletion({ override: [(context) => complete(context, apps)] }),
  ];
}
