export * from './graph-run.js';
export * from './read-graphs.js';
export * from './write-graphs.js';
