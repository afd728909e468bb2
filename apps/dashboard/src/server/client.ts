import { MillraceClient } from '@millrace/client';

/** The session's cookie is good for changes only along with this header. */
export const client = new MillraceClient({
  url: location.origin,
  fetch: (url, request) =>
    fetch(url, {
      ...request,
      headers: { ...request.headers, 'X-Requested-With': 'XMLHttpRequest' },
    }),
});
