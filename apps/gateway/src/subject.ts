import type { Provider, Type } from '@nestjs/common';

/** One part of the API. */
export interface Subject {
  controllers: Type[];
  providers?: Provider[];
  /** Its entries in `GET /`. SCDF's client fills templates by position, so their variables' order matters. */
  links?: Record<string, string | string[]>;
}

/** Links whose path is their name. */
export function plainLinks(...rels: string[]): Record<string, string> {
  return Object.fromEntries(rels.map((rel) => [rel, `/${rel}`]));
}
