import { AppVersionEntity, AvailableAppEntity } from './catalog/app-version.entity.js';
import { DefinitionEntity, RevisionEntity } from './catalog/definition.entity.js';

export const entities = [AppVersionEntity, AvailableAppEntity, DefinitionEntity, RevisionEntity];
