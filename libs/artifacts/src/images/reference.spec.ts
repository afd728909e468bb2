import { parseAppUri } from '../app-uri.js';
import { imageReference, registryLogin } from './reference.js';

it.each([
  ['busybox', 'registry-1.docker.io library/busybox latest'],
  ['acme/report:1.4', 'registry-1.docker.io acme/report 1.4'],
  ['docker.io/busybox:1', 'registry-1.docker.io library/busybox 1'],
  ['localhost/report', 'localhost report latest'],
  ['images:5000/a/b/c:2@sha256:0abc', 'images:5000 a/b/c sha256:0abc'],
  ['images.test/report', 'images.test report latest'],
])('reads %s as %s', (image, expected) => {
  expect(Object.values(imageReference(image)).join(' ')).toBe(expected);
});

it('gives a login to its own registry alone', () => {
  const logins = [{ host: 'docker.io', username: 'ada' }];
  expect(registryLogin('acme/report', logins)).toBe(logins[0]);
  expect(registryLogin('docker.io.test/acme/report', logins)).toBeUndefined();
});

it('refuses a name that a command would take for an option', () => {
  expect(() => parseAppUri('docker:--privileged')).toThrow('not a URI of an app');
});
