import type { ErrorKind } from './errors.js';

export type Links = Record<string, { href: string; templated?: boolean }>;

export interface PageRequest {
  /** From 0. */
  page: number;
  size: number;
  sort: { field: string; descending: boolean }[];
}

export interface Page<Item> {
  items: Item[];
  total: number;
}

export interface HalPage<Item> {
  /** Absent when the page is empty. */
  _embedded?: Record<string, Item[]>;
  _links: Links;
  page: { size: number; totalElements: number; totalPages: number; number: number };
}

export interface ErrorResource {
  message: string;
  remedy?: string;
  logref: string;
  code: string;
  kind: ErrorKind;
}
