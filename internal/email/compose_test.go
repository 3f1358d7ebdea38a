package email

import (
	"reflect"
	"testing"
	"time"
)

var (
	ada    = Address{"Ada", "ada@example.com"}
	vesper = Address{Addr: "vesper@localhost"}
)

func parse(t testing.TB, raw string) *Mail {
	t.Helper()
	m, err := Parse([]byte(raw))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func compose(t testing.TB, d Draft) string {
	t.Helper()
	if d.From.Addr == "" {
		d.From = vesper
	}
	raw, err := Compose(d)
	if err != nil {
		t.Fatal(err)
	}
	return string(raw)
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func TestParseReadsWhatComposeWrote(t *testing.T) {
	t.Parallel()
	d := Draft{
		MessageID: "c@localhost", InReplyTo: "b@example.com", References: []string{"a@example.com", "b@example.com"},
		From: Address{"Vesper, Zoë", "vesper@localhost"}, To: []Address{ada}, Cc: []Address{{`Bo "B" Li`, "bo@example.com"}},
		ReplyTo: []Address{{Addr: "me+vesper@example.com"}},
		Subject: "Re: 日本語 and =?utf-8?q?literal?=", Date: time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC),
		Marks:       Marks{Wake: []string{"ada", "bo"}, Hops: 3, Kind: KindAnswer},
		Text:        "  indented \n\n.\nFrom here = é\n\n| a |\n|---|\n| 1 |",
		Attachments: []Attachment{{"報告 1.txt", "text/plain", []byte("a\r\nb\n\xff")}, {"empty", "application/octet-stream", []byte{}}},
	}
	raw := compose(t, d)
	m := parse(t, raw)
	equal(t, "draft", Draft{
		MessageID: m.MessageID, InReplyTo: m.InReplyTo, References: m.References, From: m.From, To: m.To, Cc: m.Cc, ReplyTo: m.ReplyTo,
		Subject: m.Subject, Date: m.Date.UTC(), Marks: m.Marks, Text: m.FullText, Attachments: m.Attachments,
	}, d)
	for _, wake := range [][]string{nil, {}} {
		equal(t, "wake", parse(t, compose(t, Draft{Marks: Marks{Wake: wake}})).Marks.Wake, wake)
	}
}
