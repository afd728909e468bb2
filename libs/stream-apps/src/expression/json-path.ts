import { isRecord } from '@millrace/contracts';
import { type JsonValue, query } from 'jsonpath-rfc9535';
import parse from 'jsonpath-rfc9535/parser';
import { failure, toStructure } from './values.js';

/** Jayway's JsonPath, which Spring uses, also takes `a.b` for `$.a.b`, and hyphens in `.a-b`. */
function standardised(path: string): string {
  const rooted = path.startsWith('$') ? path : `$${path.startsWith('[') ? '' : '.'}${path}`;
  return rooted.replace(/'[^']*'|"[^"]*"|(?<!\.)\.(\w+(?:-\w+)+)/g, (all, name?: string) =>
    name ? `['${name}']` : all,
  );
}

/** As in Spring, a path that names one place gives its value or fails, and any other gives a list. */
export function compileJsonPath(written: string): (document: unknown) => unknown {
  const path = standardised(written);
  const steps = parse(path).segments.map(({ type, node }) => {
    if (type !== 'ChildSegment' || node.type === 'WildcardSelector') return undefined;
    if (node.type === 'MemberNameShorthand') return node.value;
    const [only, second] = node.selectors;
    const isSingle = !second && (only?.type === 'NameSelector' || only?.type === 'IndexSelector');
    return isSingle ? only.value : undefined;
  });
  if (!steps.every((step) => step !== undefined))
    return (document) => query(toStructure(document) as JsonValue, path);
  return (document) =>
    steps.reduce((value, step) => {
      const found = stepInto(value, step);
      if (found === undefined) throw failure(`There is nothing at ${written}.`);
      return found;
    }, toStructure(document));
}

function stepInto(value: unknown, step: string | number): unknown {
  if (typeof step === 'number') return Array.isArray(value) ? value.at(step) : undefined;
  return isRecord(value) && Object.hasOwn(value, step) ? value[step] : undefined;
}
