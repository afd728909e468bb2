import { Pool } from 'undici';
import type { Bench } from './bench.js';

export interface Rest {
  pool: Pool;
  /** Sends a request such as `GET /apps`, with a form or a JSON text. It fails unless it succeeds. */
  ask<Body>(request: string, body?: Record<string, string> | string): Promise<Body>;
}

/** One lean HTTP client for Millrace and SCDF, since the load shares the machine with them. */
export function restAt(bench: Bench, { url, token }: { url: string; token?: string }): Rest {
  const pool = new Pool(url);
  bench.defer(() => pool.destroy());
  return {
    pool,
    async ask<Body>(request: string, body?: Record<string, string> | string) {
      const [method = '', path = ''] = request.split(' ');
      const isJson = typeof body === 'string';
      const response = await pool.request({
        method,
        path,
        headers: {
          accept: 'application/json',
          authorization: token && `Bearer ${token}`,
          'content-type': body && `application/${isJson ? 'json' : 'x-www-form-urlencoded'}`,
        },
        body: isJson ? body : body && new URLSearchParams(body).toString(),
      });
      const text = await response.body.text();
      if (response.statusCode >= 300)
        throw new Error(`${request} gave ${response.statusCode}: ${text}`);
      return (/^[[{\d]/.test(text) ? JSON.parse(text) : text) as Body;
    },
  };
}
