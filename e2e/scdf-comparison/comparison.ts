import { parseAllDocuments } from 'yaml';
import { ask } from '../fixtures/scdf.js';
import { EXPLAINED } from './explained.js';

const VARYING = /(^id|^guid|Ids?|Time|Date|Updated|Deployed|createdOn|duration|summary)$/;

/** Yields each part of `theirs` that `ours` lacks. */
function* differences(theirs, ours, path) {
  const key = path.split('.').at(-1);
  const isObject = (value) => typeof value === 'object' && value !== null;
  // The root's links are followed as they are. Others hold ids.
  const varies = VARYING.test(key) || (key === 'href' && !path.startsWith('GET / '));
  if (isObject(theirs) && isObject(ours)) {
    if (Array.isArray(theirs) && theirs.length !== ours.length)
      yield [`${path}.length`, theirs.length, ours.length];
    else if (!varies)
      for (const [name, value] of Object.entries(theirs))
        yield* differences(value, ours[name], `${path}.${name}`);
  } else if (varies && theirs !== null ? typeof theirs !== typeof ours : theirs !== ours)
    yield [path, theirs, ours];
}

/** Manifests and deployment properties come as text, whose spacing and order mean nothing. */
function unpack(key, value) {
  if (typeof value !== 'string') return value;
  if (key === 'deploymentProperties' && value) return JSON.parse(value);
  // A package's templates start alike, but are not yet YAML.
  if (!/^"?apiVersion/.test(value) || value.includes('{{')) return value;
  const apps = parseAllDocuments(value).map((document) => document.toJS());
  return Object.fromEntries(apps.map((app) => [app.metadata.name, app]));
}

/** SCDF's body for errors has changed since this version, so only what an error says is compared. */
function comparable({ status, body }, { url }) {
  if (status < 400) {
    const text = JSON.stringify(body).replaceAll(url, '');
    // Skipper's ids end in the release's number.
    return { status, body: JSON.parse(text.replace(/(ticks\.[\w-]+)-v\d/g, '$1'), unpack) };
  }
  const { logref, message } = (body._embedded?.errors ?? body)[0] ?? {};
  return { status, logref, message };
}

export class Comparison {
  /** Every request so far, as SCDF got it. */
  sent = [];
  /** The keys of `EXPLAINED` that were needed. */
  reasons = new Set();

  constructor(scdf, millrace) {
    this.servers = [scdf, millrace];
  }

  /** Each request is a text, or a text and a body. In it, `<job>` stands for each side's `ids.job`. */
  async expectSame(requests, ids = [{}, {}]) {
    const unexplained = [];
    for (const [request, body] of requests.map((each) => [each].flat())) {
      const own = ids.map((side) => request.replace(/<(\w+)>/g, (_, name) => side[name]));
      this.sent.push(own[0]);
      const [theirs, ours] = await Promise.all(
        this.servers.map(async (server, side) =>
          comparable(await ask(server, own[side], body), server),
        ),
      );
      const label = body
        ? `${request} ${typeof body === 'string' ? body : new URLSearchParams(body)}`
        : request;
      // Two different outcomes have nothing else in common.
      const found =
        theirs.status === ours.status
          ? differences(theirs, ours, `${label} `)
          : [
              [
                `${label} .status`,
                ...[theirs, ours].map(({ status, logref = '' }) => `${status} ${logref}`.trim()),
              ],
            ];
      for (const [path, ...values] of found) {
        const difference = `${path}: ${JSON.stringify(values)}`;
        const reason = Object.keys(EXPLAINED).find((each) => EXPLAINED[each].test(difference));
        if (reason) this.reasons.add(reason);
        else unexplained.push(difference);
      }
    }
    expect(unexplained).toEqual([]);
  }
}
