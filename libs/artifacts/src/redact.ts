const PASSWORD = /(?<!docker)(:\/\/[^\s:/?#]*:)[^/?#\n]*@/gi;
const SECRET_PARAMETER = /([?&][\w-]*(?:password|secret|token|key|sig|signature)=)[^\s&#]*/gi;

/** Hides a URL's password, and the query parameters that do the work of one. */
export function redactUri(uri: string): string {
  return uri.replace(PASSWORD, '$1******@').replace(SECRET_PARAMETER, '$1******');
}
