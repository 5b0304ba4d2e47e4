// The input holds one argument on each line. The property: parsing them changes no built-in prototype.
const fs = require("fs");
const parse = require("..");

const shared = [Object, Function, Array, String, Number, Boolean].map((kind) => kind.prototype);
const describe = () => shared.map((prototype) => Object.keys(prototype).length).join();
const lines = fs.readFileSync(process.argv[2], "utf8").split("\n").filter(Boolean);
const before = describe();
try {
  console.log(JSON.stringify(parse(lines)));
} catch {
  console.log("refused");
}
const violation = describe() === before ? "" : "a built-in prototype was changed";
fs.writeFileSync(process.env.VERDICT, violation ? `violated: ${violation}` : "safe");
process.exitCode = violation ? 1 : 0;
