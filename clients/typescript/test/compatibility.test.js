// Each line of released.txt is a fact about the API that must stay true. Additions break none.
// In a line, `f(0)` is a first parameter, `f()` a result, and `C[value]` a class's static side.
// With RECORD_RELEASED=true, the facts that it lacks are added to it.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { Fencelog } from "fencelog";
import ts from "typescript";

const RECORD = "test/released.txt";
const ENTRIES = { fencelog: "dist/index.d.ts", "fencelog/d1": "dist/d1.d.ts" };

const program = ts.createProgram(Object.values(ENTRIES), {
  module: ts.ModuleKind.NodeNext,
  strict: true,
  exactOptionalPropertyTypes: true,
  lib: ["lib.es2022.d.ts", "lib.webworker.d.ts"],
  types: [],
});
const checker = program.getTypeChecker();

const exported = Object.entries(ENTRIES).flatMap(([entry, file]) => {
  const module = checker.getSymbolAtLocation(program.getSourceFile(file));
  return checker.getExportsOfModule(module).map((each) => {
    const symbol = each.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(each) : each;
    const isValue = symbol.flags & ts.SymbolFlags.Value && !isTypeOnly(each);
    return { path: `${entry} ${each.name}`, symbol, isValue };
  });
});

function isTypeOnly(symbol) {
  return symbol.declarations.some(ts.isTypeOnlyExportDeclaration);
}

function isOurs(symbol) {
  const files = symbol?.declarations?.map((each) => each.getSourceFile());
  return files?.some((file) => !program.isSourceFileDefaultLibrary(file));
}

/** A type is named if it is exported or built in. The names of the others are not promised. */
function* typeFacts(path, type) {
  const isExported = (each) => exported.some(({ symbol }) => symbol === each);
  if (isExported(type.aliasSymbol)) return yield `${path} can be ${type.aliasSymbol.name}`;
  for (const each of type.isUnion() ? type.types : [type]) {
    const isObject = each.isIntersection() ? each.types.some(hasOurMembers) : hasOurMembers(each);
    if (isObject && !isExported(each.symbol)) yield* memberFacts(path, each);
    else yield `${path} can be ${checker.typeToString(each)}`;
  }
}

function hasOurMembers(type) {
  return type.flags & ts.TypeFlags.Object && isOurs(type.symbol);
}

function* memberFacts(path, type) {
  for (const member of type.getProperties().filter(isOurs)) {
    if (member.name.startsWith("#")) continue;
    const at = `${path}.${member.name}`;
    yield `${at} is ${member.flags & ts.SymbolFlags.Optional ? "optional" : "required"}`;
    yield* typeFacts(at, checker.getTypeOfSymbol(member));
  }
  for (const signature of [...type.getCallSignatures(), ...type.getConstructSignatures()]) {
    if (ts.getCombinedModifierFlags(signature.declaration ?? {}) & ts.ModifierFlags.Private)
      continue;
    yield `${path}() requires ${signature.minArgumentCount} arguments`;
    for (const [index, parameter] of signature.parameters.entries()) {
      yield* typeFacts(`${path}(${index})`, checker.getTypeOfSymbol(parameter));
    }
    yield* typeFacts(`${path}()`, signature.getReturnType());
  }
}

function* declarationFacts() {
  for (const { path, symbol, isValue } of exported) {
    yield `${path} is exported as a ${isValue ? "value" : "type"}`;
    if (isValue) yield* memberFacts(`${path}[value]`, checker.getTypeOfSymbol(symbol));
    if (!(symbol.flags & ts.SymbolFlags.Type)) continue;
    const type = checker.getDeclaredTypeOfSymbol(symbol);
    if (type.isUnion()) for (const each of type.types) yield* typeFacts(path, each);
    else yield* memberFacts(path, type);
    for (const base of type.getBaseTypes() ?? []) {
      if (base.isClass()) yield `${path} extends ${base.symbol.name}`;
    }
  }
}

function environmentFacts() {
  const [{ env }, facts] = [process, []];
  const get = (_, name) => void facts.push(`fencelog Fencelog reads the variable ${name}`);
  process.env = new Proxy({}, { get });
  try {
    new Fencelog();
  } finally {
    process.env = env;
  }
  return facts;
}

test("the released API is still there", () => {
  const current = new Set([...declarationFacts(), ...environmentFacts()]);
  const released = readFileSync(RECORD, "utf8").split("\n").filter(Boolean);
  if (process.env.RECORD_RELEASED === "true") {
    writeFileSync(RECORD, `${[...new Set([...released, ...current])].sort().join("\n")}\n`);
  }
  assert.ok(current.has("fencelog Fencelog.withLease is required"));
  assert.deepEqual(
    released.filter((line) => !current.has(line)),
    [],
  );
});
