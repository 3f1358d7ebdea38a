package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agenticmail/internal/testkit/dovecot"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/rig"
)

var answerPage = flag.String("answer-page", "", "a file for the HTML of the answer that the README pictures")

const (
	shopPrice = `// Cents, with a discount in percent.
exports.discounted = (cents, percent) => {
  return cents - percent;
};
`
	shopTest = `const { equal } = require("node:assert");
const { discounted } = require("./price");

equal(discounted(5000, 10), 4500);
`
	shopFix    = `sed -i 's|cents - percent|Math.round(cents * (100 - percent) / 100)|' price.js && node test.js`
	shopAnswer = "Take a discount as a percentage.\n\n`discounted` subtracted the percent as if it were cents. It now rounds to the nearest cent."
)

// The story of docs/getting-started.md.
func TestFromSetupToAMergedBranchByMail(t *testing.T) {
	need.CLIs(t)
	p := startProviderAs(t, dovecot.Gmail)
	r := rig.New(t, rig.Options{Script: model.Steps(model.Shell(shopFix), model.Say(shopAnswer))})
	shop := r.Repo("shop", "price.js", shopPrice, "test.js", shopTest)
	flags := append(p.serverFlags(), "--agent", "vesper", "--mailbox", myAddress, "--verify", "node test.js", "--repo")

	refused := setup(r, dovecot.Password, append(flags, t.TempDir())...)
	wantContains(t, "the refusal of a plain folder", refused.Stderr, "--repo", "repository")
	if _, err := os.Stat(r.Home.SetupRecord()); refused.Code == 0 || err == nil {
		t.Fatalf("setup went on: %+v", refused)
	}
	wantContains(t, "setup", setup(r, dovecot.Password, append(flags, shop)...).Stdout, "on branches of "+shop, "Reply to that mail")

	me := p.Client(myAddress)
	wantContains(t, "the welcome mail", me.Await("Welcome from vesper").Text, "It works on `"+shop+"`")
	me.Send(vesperAddress, "Discounts are wrong", "The test for discounts fails. Fix it.")
	me.Reply(me.Await("Did you send this?"), "yes")
	answer := me.Await("Verification passed")
	wantContains(t, "the answer", answer.Text, "nearest cent", "price.js", "+  return Math.round")
	wantEqual(t, "the checkout before the merge", string(readBytes(t, filepath.Join(shop, "price.js"))), shopPrice)
	if *answerPage != "" {
		mustWrite(t, *answerPage, answer.HTML)
	}

	me.Reply(answer, "/merge")
	me.Await("Merged")
	wantContains(t, "the checkout", string(readBytes(t, filepath.Join(shop, "price.js"))), "Math.round")
	wantEqual(t, "the last commit", strings.TrimSuffix(r.Git(shop, "log", "-1", "--format=%s"), "."), "Take a discount as a percentage")
}
