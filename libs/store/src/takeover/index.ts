export type { HistoryCounts } from './history.js';
export type { ScdfApp, ScdfDefinition, ScdfManifest } from './scdf-catalog.js';
export { type ScdfContents, type ScdfDatabase, withScdfDatabase } from './scdf-database.js';
export { findTakeover, type Takeover } from './takeover-record.js';
