// A route is written `GET /apps/{}/{}`, with `?name` if SCDF tells it from another by a parameter.

/** Every route that the comparison leaves out, by reason. */
export const NOT_COMPARED = {
  "Spring's own, or web pages": [
    'GET /error',
    'GET /management',
    'GET /management/health/**',
    'GET /management/mappings',
    'GET /dashboard',
  ],
  "Compared as SCDF's two routes, one for each language": ['GET /completions/{}'],
  // scdf-clients.servers.spec.ts tries these.
  'Newer than the server that runs here': [
    'GET /schema/versions',
    'GET /schema/targets',
    'GET /schema/targets/{}',
    'POST /tasks/executions/launch',
    'GET /tasks/executions/external/{}',
    'DELETE /tasks/executions',
    'GET /tasks/thinexecutions',
    'GET /tasks/info/executions',
    'GET /tasks/ctr/options',
    'GET /runtime/apps/{}/instances/{}/actuator',
    'POST /runtime/apps/{}/instances/{}/actuator',
    'POST /runtime/apps/{}/instances/{}/post',
  ],
  "Millrace's additions to what SCDF has": [
    'PUT /tasks/definitions/{}',
    'GET /tasks/definitions/{}/history',
    ...['log', 'steps', 'locks'].map((rest) => `GET /tasks/executions/{}/${rest}`),
    ...[
      'relaunch',
      'restart',
      'locks',
      'query',
      'query/next',
      'workers',
      'workers/watch',
      'slot',
    ].map((rest) => `POST /tasks/executions/{}/${rest}`),
    'DELETE /tasks/executions/{}/locks',
    'PUT /tasks/executions/{}/query/{}',
    'GET /tasks/locks',
    'GET /tasks/schedule-preview',
    'PUT /tasks/schedules/{}',
    'GET /tasks/schedules/{}/firings',
    ...['pause', 'resume', '{}/pause', '{}/resume', '{}/trigger', '{}/backfill'].map(
      (rest) => `POST /tasks/schedules/${rest}`,
    ),
    'DELETE /tasks/schedules/{}/backfill',
    'GET /jobs/executions/{}/steps/{}/skipped',
    'PUT /streams/definitions/{}',
  ],
};

/** Whole subjects that SCDF does not have. */
const OWN =
  /^\/(security\/(oidc|session|tokens)|\w+api\.json|overview|dashboard\/|updates|dead-letters|events|subscriptions|manifest|management\/prometheus)/;

const unnamed = (path) => path.replace(/\{[^}]+\}/g, '{}');

export function routesOfMillrace({ paths }) {
  return Object.entries(paths)
    .filter(([path]) => !OWN.test(path))
    .flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => `${method.toUpperCase()} ${unnamed(path)}`),
    );
}

/** Reads the answer of Spring Boot's `mappings` endpoint. */
export function routesOfScdf({ contexts }) {
  return Object.values(contexts)
    .flatMap(({ mappings }) => mappings.dispatcherServlets?.dispatcherServlet ?? [])
    .flatMap(({ details }) => details?.requestMappingConditions ?? [])
    .map(
      ({ methods: [method = 'GET'], patterns: [path], params: [parameter] }) =>
        `${method} ${unnamed(path)}${parameter ? `?${parameter.name}` : ''}`,
    );
}

/** The routes that none of the requests reached. A fixed word in a path goes before a variable. */
export function unasked(routes, requests) {
  const reached = requests.flatMap((request) => {
    const [target, query] = request.split('?');
    const fitting = routes.filter((route) => {
      const [pattern, parameter] = route.split('?');
      const path = RegExp(`^${pattern.split('{}').map(RegExp.escape).join('[^/]+')}$`);
      return path.test(target) && (!parameter || new URLSearchParams(query).has(parameter));
    });
    const variables = (route) => route.split('{}').length;
    const fewest = Math.min(...fitting.map(variables));
    return fitting.filter((route) => variables(route) === fewest);
  });
  return routes.filter((route) => !reached.includes(route));
}
