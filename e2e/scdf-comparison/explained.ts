const anyOf = (...patterns) => RegExp(patterns.map(({ source }) => source).join('|'));

/**
 * The deliberate differences. Each key is a row of the migration guide, or a part of one, and each
 * pattern is tried on `<request> .<field>: [<SCDF's value>,<ours>]`.
 */
export const DELIBERATE = {
  'Always asks for a token':
    /^GET \/(about|security\/info) .*\.(authenticat\w+|username|roles\.length):/,
  'They name Millrace and Node.js':
    /^GET \/(about .*\.(versionInfo|runtimeEnvironment)|management\/info .*\.app)\./,
  'They give 4xx, in the same body':
    /status: \["500 (IllegalArgument|(CheckPointed)?Parse|PropertyReference|ReleaseNotFound|HttpRequestMethodNotSupported)Exception","4/,
  'Every invalid parameter has the `logref`': anyOf(
    /logref: \["ConstraintViolationException","MethodArgumentTypeMismatchException"/,
    /logref: \["UnsatisfiedServletRequestParameterException","MissingServletRequestParameterException"/,
  ),
  'Many are worded differently': anyOf(
    /message: \["(\d+E:\(pos \d+\)).*","\1/,
    /message: \["(Parameter conditions|Failed to convert|JSON parse error|The provided detail level)/,
    /^(GET|PUT) \/(jobs|runtime|tasks\/schedules|audit-records)\/.* \.message:/,
    /^DELETE \/apps\/sink\/fix-out \.message:/,
    /name=misplaced.* \.message:/,
  ),
  'A negative `page` gives 400': /page=-1 .status: \["200","400/,
  'An absent `start` is empty': /^GET \/completions\/task .status: \["400 Missing\w+","200"/,
  'An unknown name gives 404': anyOf(
    /^\w+ \/(tasks\/logs|streams)\/\S*missing.* .status: \["20\d","404/,
    /^GET \/runtime\/streams\/missing /,
  ),
  'Only a success has 0':
    /exitCode: \[0,(1|143)\]|errorMessage: \[null,"(The job|Stopped)|[sS]tatus: \["COMPLETE","ERROR"\]/,
  'One log, kept in the database': anyOf(
    /^GET \/(tasks|streams)\/logs\/.* \.body.*: \["stdout:\\n/,
    /platformName=missing .body: \["Log could not be retrieved/,
  ),
  'They work anywhere': /^POST \/tasks\/schedules .*\["500 UnsupportedOperationException","201"\]/,
  'They show what you gave': /arguments\.length: \[4,3\]|appProperties\.(management|spring)\./,
  'It is empty, and always true': /description: \[null,""\]|composedTaskElement: \[false,true\]/,
  'They are filled in':
    /lastTaskExecution\.(jobExecutionIds|platformName): \[null,|platform\/list .body.0.id: \[null,/,
  'A page past the end has neither': /page=3 .*_links\.(first|last)/,
  'It has a short description, and no options or link':
    /(launcherResourceList|platform\/list .body)\.0\.(description|options|_links)/,
  'In a context, decimals and very large numbers are text':
    /executionContext\.(dirty|values\.\d\.(price|since))/,
  "An instance's and a step's `version` is always 0":
    /(jobInstance|stepExecutions?(\.\d)?)\.version: \[\w+,0\]/,
  "a step's history counts all runs": /stepExecutionHistory\./,
  'It answers like a launch': /restart=true .body: \["",\{"executionId"/,
  'There are more kinds, and `auditData` has other fields':
    /createdBy: \[null,|\.auditData:|audit-operation-types .*length/,
  'Searches ignore case': /^GET \/streams\/definitions\?search=TAP/,
  'The list is one page, and says so': anyOf(
    /^GET \/tasks\/schedules\/instances\/\w+ .body.page.size/,
    /\/related\?nested=true&size=1&page=1 .body.(page|_links)/,
  ),
  'Scaling changes the present release':
    /reuse-deployment-properties=true .*deployer\.count: \["1","2"\]/,
  'It pages apps': /^GET \/runtime\/apps\?size=1/,
  'An app may be any program': /^GET \/streams\/validation.*\["invalid","valid"\]/,
  'Secrets are masked there too': /^GET \/streams\/validation.* .body.dsl: .*\*{6}/,
  'It stays as you wrote it': /^GET \/streams\/\w+\/ticks.* .body.dslText: \["fix-in --management/,
  'It answers with empty logs':
    /^GET \/streams\/logs\/ticks .status: \["500 ReleaseNotFoundException","200"/,
  'A release has its name, version, status, times, properties and manifest':
    /history\/ticks .body.\d.(pkg\.(?!metadata\.(name|version):)|configValues|info\.(deleted|status\.platformStatus))/,
  "They hold the app's whole URI, its properties and its bindings": anyOf(
    /\.fix-(in|out)\.(spec\.)?resource(Metadata)?: \["file:/,
    /\.fix-(in|out)\..*(management\.metrics|spring\.cloud\.dataflow|deployer\.group|requiredGroups)[\w.]*: \[".*",null\]/,
  ),
  'An instance has no files, and a `port` and `url` only if it listens':
    /\.attributes\.(port|url|stdout|stderr|working\.dir|pid|skipper\.release\.version): \[".*",null\]/,
  'They are the paths themselves': /^GET \/ .*tools\/\w+\.href/,
};

/** Here Millrace follows the source of 2.11, which differs from the version that runs in the tests. */
const CHANGED_SINCE = {
  "A step's definition has its label": /dslText: \["fix-job","\w: fix-job"\]/,
  'Lists of jobs have no steps': /stepExecutions\.length: \[1,0\]/,
  'Derived fields are left out':
    /\.(jobParameters\.empty|instanceId|running|stopping|jobExecution\.jobId): \[\w+,null\]/,
  'Logins are audited': /audit-action-types .*length: \[6,7\]|UPDATE, LOGIN_SUCCESS'\."\]/,
  'There are schema targets':
    /^GET \/ .*href: .*schemaTarget\}"\]|\["(.*)","\1 for schema target boot2"\]/,
  'A missing parameter is a "request parameter"': /message: \["Required String parameter/,
  'Definitions can be searched by their text':
    /dslText=password .status: \["500 InvalidDataAccess\w+","200"/,
};

export const EXPLAINED = { ...DELIBERATE, ...CHANGED_SINCE };
