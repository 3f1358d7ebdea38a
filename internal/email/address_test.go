package email

import (
	"strings"
	"testing"
)

func TestParseAddresses(t *testing.T) {
	t.Parallel()
	for list, want := range map[string][]Address{
		" ,":                                  nil,
		"Vesper; bo@localhost,\ncy":           {{"", "vesper"}, {"", "bo@localhost"}, {"", "cy"}},
		"Ada <ADA@example.com>, Bo <bo>":      {ada, {"Bo", "bo"}},
		`"Li, Bo; Jr." <bo@x.org>`:            {{"Li, Bo; Jr.", "bo@x.org"}},
		"a@x.org b@x.org; mailto:c@x.org (C)": {{"", "a@x.org"}, {"", "b@x.org"}, {"C", "c@x.org"}},
		"'a@x.org', 'b@x.org, \u212a@x.org":   {{"", "a@x.org"}, {"", "'b@x.org"}, {"", "\u212a@x.org"}},
		"Zoë O'Neil <o'neil+v@x.org>":         {{"Zoë O'Neil", "o'neil+v@x.org"}},
	} {
		got, err := ParseAddresses(list)
		equal(t, list, got, want)
		equal(t, list+": error", err, nil)
		for _, a := range want {
			again, _ := ParseAddresses(a.String())
			equal(t, a.String(), again, []Address{a})
		}
	}
	for _, list := range []string{"Ada Lovelace", "a@", "@x.org", "a@b@c", "Ada <>", "a@x.org\r\nBcc: b@x.org", strings.Repeat("a", 300)} {
		if got, err := ParseAddresses(list); err == nil || !strings.Contains(err.Error(), "name@example.com") {
			t.Errorf("%q: got %v, %v", list, got, err)
		}
	}
}

func TestParseWake(t *testing.T) {
	t.Parallel()
	for value, want := range map[string][]string{
		"": {}, "[]": {}, `["Ada", "bo"]`: {"ada", "bo"}, "@ada bo": {"ada", "bo"},
		`Ada, "Li, Bo" <Bo@localhost>; ada@localhost`: {"ada", "bo"},
	} {
		equal(t, value, ParseWake(value), want)
	}
}

func TestSubjects(t *testing.T) {
	t.Parallel()
	for _, s := range []string{"Plan: a", "re:Plan: a", "RE[2]: AW: Sv: Plan: a", "Re : Antw: Plan: a", "回复：Plan: a"} {
		equal(t, s, ReplySubject(s), "Re: Plan: a")
	}
	equal(t, "reply to a forward", ReplySubject("Fwd: Review"), "Re: Fwd: Review")
	equal(t, "no subject", ReplySubject(""), "Re:")
	equal(t, "forward", ForwardSubject("FW: wg: Re: Plan"), "Fwd: Re: Plan")
	for _, s := range []string{"[FINAL] Re: Plan", "Re: [done] Plan", "Re: Plan [Closed][wrap]"} {
		equal(t, s, Closes(s), true)
		equal(t, s, WithoutCloser(s), "Re: Plan")
	}
	equal(t, "no closer", Closes("[finally] done"), false)
}
