import { pathToFileURL } from 'node:url';
import * as fc from 'fast-check';
import { describeResource, parseAppUri, redactUri, sameButForVersion, versionOf } from './index.js';

it.each([
  ['file:///opt/my jobs/a#1?.sh', '/opt/my jobs/a#1?.sh'],
  ['file:/opt/my%20jobs/100%.sh', '/opt/my jobs/100%.sh'],
  [' FILE://localhost/opt/Łódź.sh\n', '/opt/Łódź.sh'],
  ['file:////opt/a.sh', '/opt/a.sh'],
])('finds the path in %j', (uri, path) => {
  expect(parseAppUri(uri)).toEqual({ scheme: 'file', path });
});

it('finds any path that Node wrote as a URL', async () => {
  const property = fc.property(fc.string({ unit: 'grapheme' }), (name) => {
    const path = `/jobs/a${name.replaceAll('/', '')}z`;
    expect(parseAppUri(pathToFileURL(path).href)).toEqual({ scheme: 'file', path });
  });
  await fc.assert(property, { seed: 1 });
});

it.each([
  ['/opt/a.sh', 'file:///'],
  ['classpath:a.jar', 'Start it with'],
  ['file:a.sh', 'absolute path'],
  ['file://opt/a.sh', 'absolute path'],
  ['file:///a%00', 'absolute path'],
  ['https://a.test/a.jar#sha256=12', '64 hex digits'],
  ['https://me:hunter2/x@a.test/a.jar', 'percent-encoded'],
  ['ftp://me:hunter2@a.test/a.jar', 'Start it with'],
  ['maven://com.acme:report', 'group:artifact'],
  ['maven://com.acme:report:[1,2)', 'exact version'],
  ['maven://com.acme:report:RELEASE', 'exact version'],
  ['maven://com.acme:..:1', 'group:artifact'],
  ['maven://com.acme:report:../../x', 'group:artifact'],
  ['builtin:../x', 'builtin:name'],
])('refuses %s with the remedy, and no password', (uri, remedy) => {
  expect(() => parseAppUri(uri)).toThrow(
    expect.objectContaining({
      kind: 'invalid',
      message: expect.not.stringContaining('hunter2'),
      remedy: expect.stringContaining(remedy),
    }),
  );
});

it.each([
  ['maven://com.acme:report:jar:metadata:1.2.0', '1.2.0'],
  ['docker://acme/app:1.4', '1.4'],
  ['docker:registry.test:5000/acme/app', 'latest'],
  ['docker:acme/app@sha256:0abc', '0abc'],
  ['file:///my-app-1.0.0-SNAPSHOT.jar', '1.0.0-SNAPSHOT'],
  ['file:///cat-1.2.1.BUILD-SNAPSHOT-metadata.jar', '1.2.1.BUILD-SNAPSHOT'],
  ['https://a.test/v-9/app-2.0.jar?x=a-3', '2.0'],
  ['file:///tool-1.2.3', '1.2.3'],
  ['file:///v-2/nightly-report.sh', 'latest'],
  ['builtin:timestamp', 'latest'],
])('gives %s the version %s', (uri, version) => {
  expect(versionOf(uri)).toBe(version);
});

it.each([
  ['maven://g:a:1', 'maven://g:a:jar:2', true],
  ['maven://g:a:1', 'maven://g:b:1', false],
  ['file:///a.sh', 'file:/a-2.sh', true],
  ['file:///a-1.jar', 'file:///b/a-2.jar', false],
  ['https://a.test/a/1/a-1.jar', 'https://u:p@a.test/a/2/a-2.jar', true],
  ['docker:a/b:1', 'docker://a/b', true],
])('compares %s with %s', (a, b, same) => {
  expect(sameButForVersion(a, b)).toBe(same);
});

it.each([
  ['maven://com.acme:report:1.2.0', 'com.acme:report:jar:1.2.0'],
  ['docker://acme/app:1.4', 'Docker Resource [docker:acme/app:1.4]'],
  ['file:///opt/a.jar', 'URL [file:/opt/a.jar]'],
  ['https://me:pw@a.test/a.jar', 'URL [https://me:******@a.test/a.jar]'],
])('describes %s', (uri, text) => {
  expect(describeResource(uri)).toBe(text);
});

it.each([
  ['https://me@corp:p@ss w:d@a.test/a@1', 'https://me@corp:******@a.test/a@1'],
  [
    'https://a.test:8443/a@1?v=1&X-Amz-Signature=ab',
    'https://a.test:8443/a@1?v=1&X-Amz-Signature=******',
  ],
  ['docker://app:1@sha256:0abc', 'docker://app:1@sha256:0abc'],
])('redacts %s', (uri, redacted) => {
  expect(redactUri(uri)).toBe(redacted);
});
