import { basic, digest, published, serve, workspace } from '../fixtures/setup.js';

const pom = (version) => `<project><modelVersion>4.0.0</modelVersion>
  <groupId>com.acme</groupId><artifactId>report</artifactId><version>${version}</version></project>`;

const settings = (url) => `<settings>
  <servers><server><id>corp</id><username>me</username><password>hunter2</password></server></servers>
  <profiles><profile><id>corp</id><repositories>
    <repository><id>corp</id><url>${url}</url></repository>
  </repositories></profile></profiles>
  <activeProfiles><activeProfile>corp</activeProfile></activeProfiles>
</settings>`;

const SNAPSHOTS = '/com/acme/report/2-SNAPSHOT';

function deployed(build) {
  const timestamp = `2024010${build}.120000`;
  const file = `${SNAPSHOTS}/report-2-${timestamp}-${build}`;
  const metadata = `<metadata><versioning><lastUpdated>${timestamp.replace('.', '')}</lastUpdated>
    <snapshot><timestamp>${timestamp}</timestamp><buildNumber>${build}</buildNumber></snapshot>
  </versioning></metadata>`;
  return {
    ...published(`${SNAPSHOTS}/maven-metadata.xml`, metadata),
    ...published(`${file}.pom`, pom('2-SNAPSHOT')),
    ...published(`${file}.jar`, `build ${build}`),
  };
}

// One test, because Maven first downloads its plug-in into the empty local repository.
it("fetches through Maven's own repositories and logins", async () => {
  const files = {
    ...published('/com/acme/report/1/report-1.pom', pom('1')),
    ...published('/com/acme/report/1/report-1-metadata.jar', 'release'),
    ...deployed(1),
  };
  const behindLogin = (request, response) => {
    if (request.headers.authorization === basic('me:hunter2')) response.end(files[request.url]);
    else response.writeHead(401, { 'www-authenticate': 'Basic realm="corp"' }).end();
  };
  const server = await serve();
  const publish = (more) => {
    for (const path of Object.keys(Object.assign(files, more))) server.files[path] = behindLogin;
  };
  publish({});
  const { artifacts, contentOf, open, write } = workspace({ includeDefaultRemoteRepos: true });
  // As global settings, these leave the user's own in force, with any mirror that the plug-in needs.
  write(
    'cache/.mvn/maven.config',
    `--global-settings=${write('settings.xml', settings(server.url))}`,
  );

  expect(await contentOf('maven://com.acme:report:jar:metadata:1')).toBe('release');

  const snapshot = 'maven://com.acme:report:2-SNAPSHOT';
  const jar = `${SNAPSHOTS}/report-2-20240101.120000-1.jar`;
  publish({ [`${jar}.sha1`]: digest('sha1', 'other') });
  await expect(artifacts.fetch(snapshot)).rejects.toThrow(
    /mvn failed: .*Checksum validation failed/,
  );

  publish(deployed(1));
  expect(await contentOf(snapshot)).toBe('build 1');
  publish(deployed(2));
  expect(await contentOf(snapshot, open())).toBe('build 2');
}, 300_000);
