package email

import (
	"strings"
	"testing"
)

func TestReaddressLeavesNoAddressThatWorksOnlyAtHome(t *testing.T) {
	outward := Outward{MessageID: "own@localhost", Cited: true, From: "me@x.org", ReplyTo: "me+ada@x.org", Public: func(addr string) string {
		return map[string]string{"bob@localhost": "me+bob@x.org", "eve@y.org": "eve@y.org"}[addr]
	}}
	readdress := func(header string) *Mail {
		out, err := Readdress([]byte("From: Ada <ada@localhost>\r\n"+header+"\r\nHello, bob@localhost.\r\n"), outward)
		if err != nil {
			t.Fatal(err)
		}
		return parse(t, string(out))
	}
	m := readdress("To: eve@y.org, gone@localhost\r\nCc: Bob <bob@localhost>\r\nBcc: eve@y.org\r\nReply-To: ada@localhost\r\nIn-Reply-To: <parent@y.org>\r\n")
	equal(t, "From, Reply-To, To, Cc and Bcc", [][]Address{{m.From}, m.ReplyTo, m.To, m.Cc, m.Bcc},
		[][]Address{{{"Ada", "me@x.org"}}, {{"Ada", "me+ada@x.org"}}, {{"", "eve@y.org"}}, {{"Bob", "me+bob@x.org"}}, nil})
	equal(t, "ids", append(m.References, m.MessageID, m.SentAs), []string{"parent@y.org", "own@localhost", "own@localhost", "own@localhost"})
	equal(t, "text", m.Text, "Hello, bob@localhost.")
	equal(t, "the author's own Reply-To", readdress("Reply-To: eve@y.org\r\n").ReplyTo, []Address{{"", "eve@y.org"}})
}

func TestAHeaderPastTheLimitStillSaysWhomItIsFor(t *testing.T) {
	m := ParseHeader([]byte("To: me+ada@x.org\r\n" + strings.Repeat("X-Padding: more and more\r\n", MaxHeader/20) + "\r\n"))
	equal(t, "To", m.To, []Address{{"", "me+ada@x.org"}})
}
