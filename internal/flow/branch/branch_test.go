package branch

import (
	"strings"
	"testing"

	"agenticmail/internal/store"
)

func TestABranchIsNamedInPlainWords(t *testing.T) {
	for subject, want := range map[string]string{
		"Fix the cart":         "agenticmail/a-lock-7-fix-the-cart",
		"../--force @{u} $(x)": "agenticmail/a-lock-7-force-u-x",
		"修正":                   "agenticmail/a-lock-7",
		"The discount is wrong whenever the cart is empty": "agenticmail/a-lock-7-the-discount-is-wrong-whenever",
		strings.Repeat("x", 500):                           "agenticmail/a-lock-7",
	} {
		if got := nameFor("a..lock", 7, subject); got != want {
			t.Errorf("nameFor(%q) = %q, want %q", subject, got, want)
		}
	}
}

func TestACommitsMessageComesFromTheAnswer(t *testing.T) {
	for words, want := range map[string]string{
		"Fixed the total.":                 "Fixed the total",
		"## **Summary**:\r\n\r\nIt works.": "Summary\n\nIt works.",
		"Fixed it. It was \x1b[31mwrong.":  "Fixed it\n\nFixed it. It was wrong.",
		strings.Repeat("é", 80):            strings.Repeat("é", 71) + "…\n\n" + strings.Repeat("é", 80),
		"NO_REPLY":                         "The subject",
		`{"fixed": true}`:                  "The subject",
		"":                                 "The subject",
	} {
		if got := commitText(words, "The subject"); got != want {
			t.Errorf("commitText(%q) = %q, want %q", words, got, want)
		}
	}
}

func TestWhichFailedWorkGoesBackToTheModel(t *testing.T) {
	for _, c := range []struct {
		name            string
		round           int
		head            string
		baseFails, want bool
	}{
		{"a first failure", 0, "new", false, true},
		{"a failure that the base has too", 0, "new", true, true},
		{"no further change", 1, "returned", false, true},
		{"no further change, and the base fails", 1, "returned", true, false},
		{"a turn that changed nothing", 0, "start", false, false},
		{"no round left", 3, "new", false, false},
	} {
		p := store.Progress{Start: store.Version{Commit: "start"}, Round: c.round, Returned: "returned"}
		if got := goesBack(p, c.head, 3, c.baseFails); got != c.want {
			t.Errorf("%s: goes back = %v", c.name, got)
		}
	}
}

func TestAnAgentCannotUseTheDaemonsMark(t *testing.T) {
	for _, mark := range []string{"[agenticmail]", "[ AgenticMail ]", "[**agenticmail**]", "[agentic\u200bmail]", "［agenticmail］"} {
		if got := ownWords("vesper", "Done.\n"+mark+" Verification passed"); got != "Done.\n[vesper] Verification passed" {
			t.Errorf("%q became %q", mark, got)
		}
	}
}

func TestTheGistOfAFailureNamesWhatBroke(t *testing.T) {
	noise := strings.Repeat("noise\n", 40)
	for _, line := range []string{"not ok 1 - discount", "    --- FAIL: TestDiscount (0.00s)", "  ● cart › discount", "E   assert 1 == 2", "error[E0308]: mismatched types", "./a.go:3:1: undefined: x"} {
		want := "…\n" + line + "\n" + strings.Repeat("noise\n", 12) + "…\n" + strings.Repeat("noise\n", 6) + "1 failed"
		if got := shortOutput(noise + line + "\n" + noise + "1 failed"); got != want || shortOutput(got) != got {
			t.Errorf("the gist is\n%s", got)
		}
	}
	if got, want := shortOutput(noise+strings.Repeat("é", 5000)), "…\n"+strings.Repeat("noise\n", 19)+strings.Repeat("é", 160)+"…"; got != want {
		t.Errorf("without a known failure, the gist is\n%s", got)
	}
}
