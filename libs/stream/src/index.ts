/**
 * Makes a stream app of a function.
 *
 * ```ts
 * import { processor } from 'millrace/stream';
 *
 * processor((order: { net: number }, { properties }) => ({
 *   ...order,
 *   gross: order.net * Number(properties.rate),
 * }));
 * ```
 */
export * from './apps.js';
export { type Headers, type PayloadForm, withHeaders, type WithHeaders } from './messages.js';
/** For the stream runner, which is the other end. */
export * as runnerProtocol from './link.js';
