// Import this with `await import()`: a server without streams should not load it.
export { type AppContext, inTurn, outage, type RunningApp } from './app.js';
export { checkPlan, currentName, prepareBuiltIn, refuseUnknown } from './catalogue.js';
export { addressing, type Message, numbered, toBytes, toMessage } from './message.js';
