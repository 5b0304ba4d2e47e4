var execFileSync = require("child_process").execFileSync;
var quote = require("..").quote;
var test = require("tape");

// Right fixes escape these in different ways, so a shell says what each one means.
["C:$Recycle.Bin", "d:(old)", "PATH=bin:$HOME", "key:<value>", "a:;b:&c:|d:`", "[::1]:80"].forEach(function (word) {
  test("a shell reads " + word + " as it was given", function (t) {
    t.equal(execFileSync("sh", ["-c", "printf %s " + quote([word])], { encoding: "utf8" }), word, "unchanged");
    t.end();
  });
});
