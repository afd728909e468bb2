// Writes the JSON Schemas of replies and events, from their TypeScript types, for the API's
// description. With --check it only says whether the file is up to date.
import { readFileSync, writeFileSync } from 'node:fs';
import ts from 'typescript';

const OUTPUT = 'apps/gateway/src/api-docs/shapes.json';
const EVENTS = 'apps/gateway/src/api-docs/destinations.ts';

const config = ts.getParsedCommandLineOfConfigFile('tsconfig.json', {}, ts.sys);
const controllers = config.fileNames.filter((file) =>
  /apps\/gateway\/.*\.controller\.ts$/.test(file),
);
const program = ts.createProgram([...controllers, EVENTS], config.options);
const checker = program.getTypeChecker();
const named = {};

function schemaOf(type, within = []) {
  const is = (flags) => (type.flags & flags) !== 0;
  if (is(ts.TypeFlags.Any | ts.TypeFlags.Unknown | ts.TypeFlags.Never) || within.includes(type))
    return {};
  if (is(ts.TypeFlags.Null)) return { type: 'null' };
  if (is(ts.TypeFlags.BooleanLike)) return { type: 'boolean' };
  if (type.isLiteral()) return { const: type.value };
  if (is(ts.TypeFlags.StringLike)) return { type: 'string' };
  if (is(ts.TypeFlags.NumberLike)) return { type: 'number' };
  if (type.symbol?.name === 'Date') return { type: 'string', format: 'date-time' };
  const inner = (each) => schemaOf(each, [...within, type]);
  if (type.isUnion()) return unionOf(type.types.filter(isSent).map(inner));
  if (checker.isArrayLikeType(type))
    return { type: 'array', items: inner(type.getNumberIndexType()) };

  const name = type.isClassOrInterface() && type.symbol.name;
  if (!name) return objectOf(type, inner);
  if (named[name] && named[name].type !== type) return objectOf(type, inner);
  if (!named[name]) Object.assign((named[name] = { type }), { schema: objectOf(type, schemaOf) });
  return { $ref: `#/components/schemas/${name}` };
}

const isSent = (type) => !(type.flags & (ts.TypeFlags.Undefined | ts.TypeFlags.Void));

function unionOf(all) {
  const constants = all.filter((each) => 'const' in each).map((each) => each.const);
  const others = new Map(
    all.filter((each) => !('const' in each)).map((each) => [JSON.stringify(each), each]),
  );
  const choices = [
    ...(constants.length > 0 ? [{ enum: constants.sort() }] : []),
    ...others.values(),
  ];
  return choices.length === 1 ? choices[0] : { anyOf: choices };
}

function objectOf(type, inner) {
  const members = checker
    .getPropertiesOfType(type)
    .toSorted((a, b) => a.name.localeCompare(b.name, 'en'));
  const mayBeAbsent = (member) =>
    checker.getTypeOfSymbol(member).types?.some((each) => !isSent(each));
  const values = type.getStringIndexType();
  const sent = members.filter((member) => isSent(checker.getTypeOfSymbol(member)));
  const properties = sent.map((member) => {
    const description = ts.displayPartsToString(member.getDocumentationComment(checker));
    return [
      member.name,
      { ...inner(checker.getTypeOfSymbol(member)), ...(description && { description }) },
    ];
  });
  return {
    type: 'object',
    ...(sent.length > 0 && {
      properties: Object.fromEntries(properties),
      required: sent.filter((member) => !mayBeAbsent(member)).map(({ name }) => name),
    }),
    ...(values && { additionalProperties: inner(values) }),
  };
}

const replies = {};
for (const file of controllers.sort()) {
  for (const controller of program.getSourceFile(file).statements.filter(ts.isClassDeclaration)) {
    for (const method of controller.members.filter(
      (member) => ts.isMethodDeclaration(member) && ts.getDecorators(member),
    )) {
      const type = checker.getAwaitedType(
        checker.getSignatureFromDeclaration(method).getReturnType(),
      );
      const description = ts.displayPartsToString(
        checker.getSymbolAtLocation(method.name).getDocumentationComment(checker),
      );
      replies[`${controller.name.text}.${method.name.text}`] = {
        ...(description && { description }),
        ...(isSent(type) && { schema: schemaOf(type) }),
      };
    }
  }
}
const exported = checker.getExportsOfModule(
  checker.getSymbolAtLocation(program.getSourceFile(EVENTS)),
);
const typeNamed = (wanted) =>
  checker.getDeclaredTypeOfSymbol(exported.find(({ name }) => name === wanted));
const events = objectOf(typeNamed('Published'), schemaOf).properties;
const error = schemaOf(typeNamed('ErrorBody'));

const schemas = Object.fromEntries(
  Object.entries(named)
    .map(([name, { schema }]) => [name, schema])
    .sort(([a], [b]) => a.localeCompare(b, 'en')),
);
// One line for each shape, so that a change shows as the lines that it concerns.
const section = (shapes) =>
  `{\n${Object.entries(shapes)
    .map(([key, shape]) => `${JSON.stringify(key)}:${JSON.stringify(shape)}`)
    .join(',\n')}\n}`;
const text = `{"error":${JSON.stringify(error)},\n"replies":${section(replies)},\n"events":${section(events)},\n"schemas":${section(schemas)}}\n`;

if (!process.argv.includes('--check')) writeFileSync(OUTPUT, text);
else if (readFileSync(OUTPUT, 'utf8') !== text) {
  console.error(`${OUTPUT} is out of date. Run "npm run api-shapes".`);
  process.exitCode = 1;
}
