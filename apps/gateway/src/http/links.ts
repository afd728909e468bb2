import type { HalPage, Links, Page, PageRequest } from '@millrace/contracts';
import { createParamDecorator, type ExecutionContext } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';

/** Builds a reply's links. SCDF's client follows them as given, so they use the caller's own host name. */
export class Hal {
  private readonly origin: string;

  constructor(private readonly request: FastifyRequest) {
    // `ips` is set only where proxies are trusted, and a forged prefix misleads only its sender.
    const prefix =
      request.ips && /^(\/[\w.~-]+)+/.exec(String(request.headers['x-forwarded-prefix']))?.[0];
    this.origin = `${request.protocol}://${request.host}${prefix ?? ''}`;
  }

  url(path: string): string {
    return this.origin + path;
  }

  link(path: string): Links[string] {
    return { href: this.url(path), ...(path.includes('{') && { templated: true }) };
  }

  links(paths: Record<string, string>): Links {
    return Object.fromEntries(Object.entries(paths).map(([rel, path]) => [rel, this.link(path)]));
  }

  withSelf<Item extends object>(
    item: Item,
    ...segments: (string | number)[]
  ): Item & { _links: Links } {
    return {
      ...item,
      _links: this.links({ self: `/${segments.map(encodeURIComponent).join('/')}` }),
    };
  }

  page<Item, Shown>(
    key: string,
    { items, total }: Page<Item>,
    { page, size }: Omit<PageRequest, 'sort'>,
    show: (item: Item) => Shown,
  ): HalPage<Shown> {
    const totalPages = Math.ceil(total / size);
    const url = new URL(`http://path${this.request.url}`);
    const at = (number: number): string => {
      url.searchParams.set('page', String(number));
      url.searchParams.set('size', String(size));
      return url.pathname + url.search;
    };
    return {
      ...(items.length > 0 && { _embedded: { [key]: items.map(show) } }),
      _links: this.links({
        ...(totalPages > 1 && { first: at(0) }),
        ...(page > 0 && { prev: at(page - 1) }),
        self: at(page),
        ...(page + 1 < totalPages && { next: at(page + 1) }),
        ...(totalPages > 1 && { last: at(totalPages - 1) }),
      }),
      page: { size, totalElements: total, totalPages, number: page },
    };
  }

  /** One page that holds everything. */
  whole<Item, Shown>(key: string, items: Item[], show: (item: Item) => Shown): HalPage<Shown> {
    return this.page(
      key,
      { items, total: items.length },
      { page: 0, size: Math.max(items.length, 20) },
      show,
    );
  }
}

export const Linker = createParamDecorator(
  (_: unknown, context: ExecutionContext) => new Hal(context.switchToHttp().getRequest()),
);
