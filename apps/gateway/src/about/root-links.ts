const plain = (...rels: string[]): Record<string, string> => Object.fromEntries(rels.map((rel) => [rel, `/${rel}`]));

/** SCDF's client fills most of these by position, so the order of the variables matters. */
export const ROOT_LINKS: Record<string, string> = {
  ...plain('about', 'apps', 'audit-records', 'schema/versions', 'schema/targets'),
  ...plain('tasks/platforms', 'tasks/definitions', 'tasks/executions', 'tasks/executions/current', 'tasks/thinexecutions'),
  'tasks/definitions/definition': '/tasks/definitions/{name}',
  'tasks/validation': '/tasks/validation/{name}',
  'tasks/executions/name': '/tasks/executions{?name}',
  'tasks/executions/execution': '/tasks/executions/{id}{?schemaTarget}',
  'tasks/executions/launch': '/tasks/executions/launch?name={name}{&properties,arguments}',
  'tasks/executions/external': '/tasks/executions/external/{externalExecutionId}{?platform}',
  'tasks/info/executions': '/tasks/info/executions{?completed,name,days}',
  'tasks/logs': '/tasks/logs/{taskExternalExecutionId}{?platformName,schemaTarget}',
};
