package markdown

import "testing"

func TestNothingInTheTextClosesItsMarks(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Fence("plain\n"), "```\nplain\n```"},
		{Fence("a\n```\nb ````"), "`````\na\n```\nb ````\n`````"},
		{Code("make\ntest"), "`make test`"},
		{Code("echo `date`"), "`` echo `date` ``"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
